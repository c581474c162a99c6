#include "analyzer/report/writers/table_view.h"

#include "analyzer/report/writers/value.h"

#include <math.h>

bool sheet_open(struct sheet *sheet, const struct page_block *block)
{
    size_t rows = MINIMUM(block_rows(block), block->shown_rows);
    *sheet = (struct sheet){.block = block,
                            .hidden_rows = block_rows(block) - rows,
                            .has_header = block->kind == BLOCK_TABLE};
    for (uint32_t column = 0; block->text && column < block->columns.count; column++) {
        bool filled = false;
        for (size_t row = 0; row < rows; row++)
            filled |= block_cell(block, row, column)->text ||
                      isfinite(block_cell(block, row, column)->number);
        if (filled && block->columns.items[column].label && !ARRAY_PUSH(&sheet->shown, column))
            break;
    }
    sheet->rows = sheet->has_header ? rows + 1 : sheet->shown.count;
    sheet->columns = sheet->has_header ? sheet->shown.count : 2;
    return sheet->shown.count > 0;
}

void sheet_close(struct sheet *sheet)
{
    ARRAY_FREE(&sheet->shown);
}

struct sheet_cell sheet_at(const struct sheet *sheet, size_t row, size_t column)
{
    size_t index = sheet->shown.items[sheet->has_header ? column : row],
           entry = sheet->has_header ? row : column;
    const struct column *about = &sheet->block->columns.items[index];
    struct sheet_cell cell = {.left_aligned =
                                  sheet->has_header ? about->unit == UNIT_TEXT : column == 0,
                              .efficiency = NAN};
    if (entry == 0) {
        cell.words = about->label;
        return cell;
    }
    const struct page_cell *value = block_cell(sheet->block, entry - 1, index);
    cell.words = value->text || about->unit != UNIT_TEXT ? value->text : "";
    cell.number = value_text(value->number, about->unit);
    cell.efficiency = about->unit == UNIT_EFFICIENCY ? value->number : NAN;
    return cell;
}
