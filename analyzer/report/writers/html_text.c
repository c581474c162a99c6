#include "analyzer/report/writers/html_text.h"

#include "analyzer/report/escape.h"
#include "common/text.h"

#include <ctype.h>
#include <strings.h>

void put_element(FILE *out, const char *open, const char *text, const char *close)
{
    fputs(open, out);
    put_html(out, text);
    fputs(close, out);
}

void put_html_part(FILE *out, const char *from, const char *to)
{
    char *part = allocated(strndup(from, (size_t)(to - from)));
    for (char *tab = part; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    put_html(out, part);
    free(part);
}

struct term_links term_links_of(const struct page *page)
{
    struct term_links links = {0};
    FOR_EACH (const struct page_block, block, &page->blocks)
        if (block->kind == BLOCK_TERM)
            ARRAY_PUSH(&links.all, (struct term_link){block});
    return links;
}

void term_links_reset(struct term_links *links)
{
    FOR_EACH (struct term_link, link, &links->all)
        link->is_used = false;
}

const struct page_block *term_of_label(const struct term_links *links, const char *label)
{
    FOR_EACH (const struct term_link, link, &links->all) {
        if (strcmp(label, link->term->headline) == 0)
            return link->term;
        for (const char *alias = link->term->aliases; *alias; alias += strcspn(alias, "|") + 1)
            if (text_starts(alias, label) && alias[strlen(label)] == '|')
                return link->term;
    }
    return NULL;
}

/* A term must be a word of the sentence, and not a part of a function's or a file's name. */
static bool ends_word(const char *after)
{
    return !*after || *after == ' ' || (strchr(",.:;)'", *after) && (!after[1] || after[1] == ' '));
}

/* The longest that the text begins with, and in `length` that with its plural's s. */
static struct term_link *term_at(struct term_links *links, const char *text, size_t *length)
{
    struct term_link *found = NULL;
    *length = 0;
    FOR_EACH (struct term_link, link, &links->all) {
        const char *term = link->term->headline;
        size_t own = strlen(term);
        if (tolower((unsigned char)*text) != tolower((unsigned char)*term) ||
            strncmp(text + 1, term + 1, own - 1) != 0)
            continue;
        own += text[own] == 's';
        if (ends_word(text + own) && own > *length) {
            found = link;
            *length = own;
        }
    }
    return found;
}

void put_with_links(FILE *out, struct term_links *links, const char *text)
{
    const char *plain = text;
    for (const char *at = text; *at; at += strspn(at, " ")) {
        size_t length;
        struct term_link *link = term_at(links, at, &length);
        if (link && !link->is_used) {
            link->is_used = true;
            put_html_part(out, plain, at);
            fprintf(out, "<a class=term href=\"#%s\">", link->term->key);
            put_html_part(out, at, plain = at + length);
            fputs("</a>", out);
        }
        at += length;
        at += strcspn(at, " ");
    }
    put_html_part(out, plain, plain + strlen(plain));
}

static void put_line(FILE *out, const char *from, const char *end)
{
    for (const char *at = from; at < end; at++) {
        const char *mark = *at == '`' ? "`" : text_starts(at, "**") ? "**" : NULL;
        const char *inner = mark ? at + strlen(mark) : NULL,
                   *close = mark && inner < end
                                ? memmem(inner, (size_t)(end - inner), mark, strlen(mark))
                                : NULL;
        if (!close || close == inner || *inner == ' ')
            continue;
        put_html_part(out, from, at);
        fputs(*at == '`' ? "<code>" : "<b>", out);
        put_html_part(out, inner, close);
        fputs(*at == '`' ? "</code>" : "</b>", out);
        from = close + strlen(mark);
        at = from - 1;
    }
    put_html_part(out, from, end);
}

/* Ends the element that is open, and opens the other unless that is NULL. */
static void change_element(FILE *out, const char **open, const char *element)
{
    if (*open == element)
        return;
    if (*open)
        fprintf(out, "</%s>\n", *open);
    if ((*open = element))
        fprintf(out, "<%s>", element);
}

void put_prose(FILE *out, const char *text)
{
    static const char code[] = "pre", heading[] = "h3", bullets[] = "ul", numbers[] = "ol",
                      paragraph[] = "p";
    const char *open = NULL;
    fputs("<div class=prose>", out);
    for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
        end = line + strcspn(line, "\n");
        const char *start = line + strspn(line, " \t");
        size_t hashes = strspn(line, "#"), digits = strspn(start, "0123456789");
        if (text_starts(line, "```")) {
            change_element(out, &open, open == code ? NULL : code);
        } else if (open == code) {
            put_html_part(out, line, end);
        } else if (start == end) {
            change_element(out, &open, open == paragraph ? NULL : open);
        } else if (hashes && line[hashes] == ' ') {
            change_element(out, &open, heading);
            put_line(out, line + hashes + 1, end);
            change_element(out, &open, NULL);
        } else if (digits ? text_starts(start + digits, ". ")
                          : strchr("-*+", *start) && start[1] == ' ') {
            bool begins_count = digits && open != numbers;
            change_element(out, &open, digits ? numbers : bullets);
            if (begins_count)
                fprintf(out, "<li value=%.*s>", (int)digits, start);
            else
                fputs("<li>", out);
            put_line(out, start + digits + 2, end);
        } else {
            /* After an empty line, only an indented one goes on with a list's item. */
            bool follows_gap = line - text >= 2 && line[-2] == '\n';
            change_element(out, &open, open && (start > line || !follows_gap) ? open : paragraph);
            put_line(out, start, end);
        }
        fputc('\n', out);
    }
    change_element(out, &open, NULL);
    fputs("</div>\n", out);
}
