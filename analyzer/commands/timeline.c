/* poptrace timeline: what each rank does over time, as a page to explore or as a figure. */
#include "analyzer/report/sections/timeline.h"
#include "analyzer/commands/console.h"
#include "analyzer/commands/output.h"
#include "analyzer/commands/present.h"
#include "analyzer/report/writers/plot_files.h"

#include <ctype.h>

static ARRAY(struct rank_range) ranges;
static struct timeline_view view;
static bool main_threads_only;
static const char *keep;

static bool take_rank(const char **text, uint64_t *rank)
{
    char *end;
    *text += strspn(*text, " ");
    if (!isdigit((unsigned char)**text))
        return false;
    *rank = strtoull(*text, &end, 10);
    *text = end + strspn(end, " ");
    return *rank < UINT64_MAX;
}

static bool parse_ranks(const char *text, void *target UNUSED)
{
    for (;; text++) {
        struct rank_range range;
        if (!take_rank(&text, &range.first))
            return false;
        range.last = range.first;
        if (*text == '-' || *text == ':') {
            text++;
            range.last = take_rank(&text, &range.last) ? range.last : UINT64_MAX;
        }
        ARRAY_PUSH(&ranges, range);
        if (range.last < range.first || *text != ',')
            return range.last >= range.first && !*text;
    }
}

static const struct option_kind ranks_option = {"ranks and ranges with commas between, as in 0-3,8",
                                                parse_ranks};

static const struct option_spec own_options[] = {
    {"ranks", "LIST", "only these, as in 0-3,8", &ranks_option},
    {"colour", COLOURING_NAMES, "by MPI call, phase, function or length of burst (call)", NULL,
     &view.colouring},
    {"color", COLOURING_NAMES, "the same", NULL, &view.colouring},
    {"messages", NULL, "draw a line for each, and for launches; a page always starts so",
     &flag_option, &view.has_messages},
    {"critical-path", NULL, "draw it", &flag_option, &view.has_critical_path},
    {"main-threads", NULL, "leave out other threads, and devices", &flag_option,
     &main_threads_only},
    {"title", "TEXT", "the heading", &text_option, &view.title},
    {"keep", "DIR", "save a figure's data and gnuplot script there", &text_option, &keep},
    {0},
};

struct figure {
    const struct picture *picture;
    enum picture_format format;
};

static bool draw_figure(FILE *out, void *context, struct error *error)
{
    const struct figure *figure = context;
    char *script = picture_script(figure->picture, figure->format);
    bool drawn = gnuplot_draw(script, fileno(out), error);
    free(script);
    return drawn;
}

static bool write_figure(struct page *page, const struct output_format *format, const char *path,
                         struct error *error)
{
    if (!page->blocks.count)
        return FAIL(error, "those ranks have no events in that window");
    return output_fill(path, draw_figure,
                       &(struct figure){&page->blocks.items[0].picture, format->picture}, error) &&
           (!keep || plot_files_write(page, keep, format, false, error));
}

static bool write_page(struct page *page, const struct output_format *format, const char *path,
                       struct error *error)
{
    enum { MOST_BYTES = 40000000 };
    const struct run *run = page->series->items;
    for (size_t i = 0; i < run->warnings.count; i++)
        page_add(page, BLOCK_NOTE, NULL,
                 page_format(page, "Warning: %s.", names_text(&run->warnings, i)));
    timelines_add_data(page, MOST_BYTES);
    const char *title =
        view.title ? view.title : page_format(page, "Timeline of %s", title_of(page->series, 0));
    return present_file((struct writing){.format = format, .title = title}, page, path, error);
}

static bool write_timeline(const struct series *series, const struct output_format *format,
                           const char *path, struct error *error)
{
    const struct timeline *timeline = series->items[0].timeline;
    struct page page = page_new(series, true);
    struct names warnings = {0};
    page.is_interactive = !(format->uses & FOR_PLOTS);
    view.time = timeline->span;
    view.has_messages |= page.is_interactive;
    timeline_show(&page, 0, &view, "timeline", "");
    if (*timeline_omissions(&page, timeline))
        lines_add(&warnings, "there are too many rows.%s --ranks chooses others",
                  timeline_omissions(&page, timeline));
    console_warn_all(path, &warnings);
    bool written = (page.is_interactive ? write_page : write_figure)(&page, format, path, error);
    names_free(&warnings);
    page_free(&page);
    return written;
}

/* The window is only what is drawn. Phases and the critical path are those of the default one, and
 * so the same as other commands give. */
static enum exit_status run(struct options *options, struct error *error)
{
    const struct output_format *format =
        present_format_of(options->output, FOR_TIMELINES, "timeline", error);
    if (!format)
        return STATUS_USAGE;
    bool is_page = !(format->uses & FOR_PLOTS);
    if (is_page && keep) {
        error_set(error, "--keep goes with a figure, and not with a page");
        return STATUS_USAGE;
    }
    struct study_request *request = &options->study;
    struct window_request span = request->analysis.window;
    request->analysis.window = (struct window_request){0};
    request->advises = is_page;
    request->parts =
        PART_TIMELINES | (is_page || view.has_critical_path ? PART_WAITS_IF_POSSIBLE : 0);
    request->timeline = (struct timeline_request){options->window_given ? &span : NULL,
                                                  ranges.items,
                                                  ranges.count,
                                                  .most_ranks = is_page ? 16384 : 1024,
                                                  .main_threads_only = main_threads_only,
                                                  .most_events = is_page ? 4000000 : 200000,
                                                  .most_sums = is_page ? 600000 : 20000,
                                                  .holds_most = is_page,
                                                  .matches = is_page || view.has_messages};
    struct study study = {0};
    bool done = present_study(options, &study, error) &&
                write_timeline(&study.series, format, options->output, error);
    study_free(&study);
    ARRAY_FREE(&ranges);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command timeline_command = {
    .name = "timeline",
    .operands = "TRACE -o FILE",
    .purpose = "Draw what each rank does over time, as a page to explore or as a figure",
    .details = "FILE ends in .html for a page, or in .svg, .png or .pdf for a figure, which needs "
               "gnuplot.\n"
               "An earlier FILE is replaced. Without --window the whole trace is drawn.\n\n"
               "Examples:\n"
               "  poptrace timeline run16 -o timeline.html\n"
               "  poptrace timeline run16 --window 1.1s:1.12s --ranks 0-7 --messages -o step.pdf\n",
    .option_sets = TAKES_WINDOW | TAKES_OUTPUT,
    .own_options = own_options,
    .single_operand = true,
    .is_distributed = true,
    .run = run,
};
