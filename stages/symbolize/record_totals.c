// Makes the figures of a record agree with each other.
#include "stages/symbolize/job.h"

void raise_lines_to_targets(struct record *record)
{
    const named_count_list *targets = &record->targets;
    for (size_t i = 0; i < targets->count;) {
        struct location location = targets->items[i].location;
        uint64_t calls = 0;
        for (; i < targets->count && location_order(targets->items[i].location) == location_order(location); i++)
            add_count(&calls, targets->items[i].count);
        struct line_count *line = record_find_line(record, location);
        line->count = MAX(line->count, calls);
    }
}

void total_from_lines(struct record *record)
{
    record->total = 0;
    for (size_t i = 0; i < record->lines.count; i++)
        add_count(&record->total, record->lines.items[i].count);
    for (size_t i = 0; i < record->inlinees.count; i++) {
        total_from_lines(record->inlinees.items[i].record);
        add_count(&record->total, record->inlinees.items[i].record->total);
    }
}
