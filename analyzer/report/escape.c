#include "analyzer/report/escape.h"

#include "common/utf8.h"

#include <string.h>

/* `special` characters go through `escape`. */
static void put(FILE *out, const char *text, const char *special, void (*escape)(FILE *, char))
{
    while (*text) {
        size_t length = utf8_printable(text);
        if (length == 0)
            fputc('?', out);
        else if (length == 1 && strchr(special, *text))
            escape(out, *text);
        else
            fwrite(text, 1, length, out);
        text += length ? length : 1;
    }
}

static void with_backslash(FILE *out, char c)
{
    fprintf(out, "\\%c", c);
}

static void doubled(FILE *out, char c)
{
    fprintf(out, "%c%c", c, c);
}

static void as_latex(FILE *out, char c)
{
    static const char symbols[] = "\\~^<>|";
    static const char *const names[] = {"backslash", "asciitilde", "asciicircum",
                                        "less",      "greater",    "bar"};
    const char *symbol = strchr(symbols, c);
    if (symbol)
        fprintf(out, "\\text%s{}", names[symbol - symbols]);
    else if (strchr("[]-", c))
        fprintf(out, "{%c}", c);
    else
        with_backslash(out, c);
}

/* gnuplot passes &# into an SVG as the start of an entity. */
static void for_gnuplot(FILE *out, char c)
{
    fputs(c == '&' ? "& " : "''", out);
}

void put_plain(FILE *out, const char *text)
{
    put(out, text, "", doubled);
}

void put_markdown(FILE *out, const char *text)
{
    put(out, text, "\\`*_[]<>|&~#$", with_backslash);
}

void put_latex(FILE *out, const char *text)
{
    put(out, text, "\\~^<>|[]-&%$#_{}", as_latex);
}

void put_csv(FILE *out, const char *text)
{
    /* A spreadsheet would take these for the start of a formula. */
    fputs(*text && strchr("=+-@", *text) ? "\"'" : "\"", out);
    put(out, text, "\"", doubled);
    fputc('"', out);
}

void put_gnuplot(FILE *out, const char *text)
{
    /* Within single quotes gnuplot expands neither backquotes nor macros. */
    fputc('\'', out);
    put(out, text, strstr(text, "&#") ? "'&" : "'", for_gnuplot);
    fputc('\'', out);
}

static void as_entity(FILE *out, char c)
{
    fprintf(out, "&#%d;", c);
}

void put_html(FILE *out, const char *text)
{
    put(out, text, "&<>\"", as_entity);
}
