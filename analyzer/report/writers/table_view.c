#include "analyzer/report/writers/table_view.h"

#include "analyzer/report/value.h"

bool view_open(struct table_view *view, const struct page_block *block)
{
    size_t rows = MINIMUM(block_rows(block), block->shown_rows);
    bool is_record = block->kind == BLOCK_RECORD;
    *view = (struct table_view){.block = block,
                                .hidden_rows = block_rows(block) - rows,
                                .is_pop_table = block->metric_rows.count > 0};
    for (uint32_t column = 0; block->text && column < block->columns.count; column++) {
        const char *label = block->columns.items[column].label;
        bool filled = false;
        for (size_t row = 0; row < rows; row++)
            filled |= block_cell(block, row, column)->text ||
                      isfinite(block_cell(block, row, column)->number);
        if (filled && label) {
            ARRAY_PUSH(&view->shown, column);
            view->has_header |= *label && !is_record;
        }
    }
    view->rows = is_record ? view->shown.count : view->has_header + rows;
    view->columns = is_record ? 2 : view->shown.count;
    return view->shown.count > 0;
}

void view_close(struct table_view *view)
{
    ARRAY_FREE(&view->shown);
}

void view_put_names_first(struct table_view *view)
{
    uint32_t last = *ARRAY_LAST(&view->shown);
    if (!view->block->columns.items[last].names_row)
        return;
    memmove(view->shown.items + 1, view->shown.items, (view->shown.count - 1) * sizeof last);
    view->shown.items[0] = last;
}

enum metric view_metric(const struct table_view *view, size_t row)
{
    return view->is_pop_table && row ? view->block->metric_rows.items[row - 1].metric : METRIC_NONE;
}

bool view_begins_group(const struct table_view *view, size_t row)
{
    return view_metric(view, row) &&
           metric_is_factor(view_metric(view, row)) != metric_is_factor(view_metric(view, row - 1));
}

struct view_cell view_at(const struct table_view *view, size_t row, size_t column)
{
    /* A record is a table of one row, turned so that its labels form the first column. */
    const struct page_block *block = view->block;
    bool is_record = block->kind == BLOCK_RECORD;
    size_t index = view->shown.items[is_record ? row : column];
    enum unit unit = block->columns.items[index].unit;
    struct view_cell cell = {.left_aligned = is_record ? column == 0 : unit == UNIT_TEXT};
    if (is_record ? column == 0 : view->has_header && row == 0) {
        cell.words = block->columns.items[index].label;
        return cell;
    }
    const struct page_cell *value =
        block_cell(block, is_record ? 0 : row - view->has_header, index);
    if (view_metric(view, row) && column == 0)
        cell.indent = block->metric_rows.items[row - 1].depth;
    else if (view_metric(view, row))
        unit = metric_table[view_metric(view, row)].unit;
    cell.words = value->text || unit != UNIT_TEXT ? value->text : "";
    cell.number = value_text(value->number, unit);
    cell.is_efficiency = unit == UNIT_EFFICIENCY;
    cell.value = value->number;
    return cell;
}
