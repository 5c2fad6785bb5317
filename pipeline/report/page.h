// The HTML pages. A page is its source from pages/, followed by one JSON value that its script draws.
#pragma once

#include "base/cursor.h"
#include "base/error.h"

bool profile_page_write(const char *path, struct bytes json, struct error *error);
// Takes a batch's JSON report from its file, a piece at a time.
bool batch_page_write(const char *path, const char *json_path, struct error *error);
