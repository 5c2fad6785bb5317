// A folder of inputs may hold the folders that the batch writes to, and so the files of an earlier run.
#pragma once

#include "pipeline/batch/request.h"

// Takes its profiles, reports and state entries out of the inputs. Fails on counts that the run would replace with
// a sum that includes them.
bool leave_out_own_files(const struct batch_request *request, input_list *inputs, struct error *error);
