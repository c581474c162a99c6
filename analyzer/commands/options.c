#include "analyzer/commands/options.h"

#include "common/array.h"
#include "common/quantity.h"
#include "common/text.h"

#include <getopt.h>
#include <stdio.h>
#include <string.h>

enum { MOST_OPTIONS = 48, FIRST_CODE = 256 };

static bool parse_flag(const char *text UNUSED, void *target)
{
    return *(bool *)target = true;
}

static bool parse_text(const char *text, void *target)
{
    *(const char **)target = text ? text : "";
    return !text || *text;
}

static bool parse_time(const char *text, void *target)
{
    return quantity_parse_time(text, target);
}

static bool parse_size(const char *text, void *target)
{
    return quantity_parse_size(text, target);
}

static bool parse_count(const char *text, void *target)
{
    return quantity_parse_count(text, target) && *(uint64_t *)target > 0;
}

static bool parse_share(const char *text, void *target)
{
    char *end;
    double value = strtod(text, &end);
    *(double *)target = value /= *end == '%' ? 100 : 1;
    return end != text && !end[*end == '%'] && value >= 0 && value <= 1;
}

static bool parse_factor(const char *text, void *target)
{
    char *end;
    double value = *(double *)target = strtod(text, &end);
    return !*end && value >= 1e-3 && value <= 1e9;
}

const struct option_kind flag_option = {"", parse_flag};
const struct option_kind text_option = {"a name", parse_text};
const struct option_kind time_option = {"a time such as 2us or 1.5s", parse_time};
const struct option_kind size_option = {"a size such as 32KiB", parse_size};
const struct option_kind count_option = {"a whole number from 1", parse_count};
const struct option_kind share_option = {"a share such as 5% or 0.05", parse_share};
const struct option_kind factor_option = {"a factor such as 2 or 0.5", parse_factor};

const char *option_split(const char *text, char separator, char *head, size_t size)
{
    const char *at = strrchr(text, separator);
    return at && text_print(head, size, "%.*s", (int)(at - text), text) ? at + 1 : NULL;
}

void options_print(const struct option_spec *specs)
{
    enum { USAGE_WIDTH = 26 };
    for (const struct option_spec *spec = specs; spec->name; spec++) {
        char usage[128];
        TEXT_PRINT(usage, "%c%c%c --%s%s%s", spec->letter ? '-' : ' ',
                   spec->letter ? spec->letter : ' ', spec->letter ? ',' : ' ', spec->name,
                   spec->value && *spec->value != '[' ? " " : "", spec->value ? spec->value : "");
        if (strlen(usage) > USAGE_WIDTH - 1)
            printf("  %s\n  %*s %s\n", usage, USAGE_WIDTH, "", spec->help);
        else
            printf("  %-*s %s\n", USAGE_WIDTH, usage, spec->help);
    }
}

static bool choose(const char *value, const char *words, unsigned *choice)
{
    for (*choice = 0; *words; ++*choice) {
        size_t length = strcspn(words, "|");
        if (length == strlen(value) && strncmp(words, value, length) == 0)
            return true;
        words += length + (words[length] == '|');
    }
    return false;
}

bool options_parse(const struct option_spec *specs, int count, char **arguments,
                   struct error *error)
{
    struct option table[MOST_OPTIONS + 1] = {{0}};
    char letters[2 * MOST_OPTIONS + 2] = ":";
    for (int i = 0; i < MOST_OPTIONS && specs[i].name; i++) {
        int takes = !specs[i].value          ? no_argument
                    : *specs[i].value == '[' ? optional_argument
                                             : required_argument;
        table[i] = (struct option){specs[i].name, takes, NULL, FIRST_CODE + i};
        if (specs[i].letter)
            text_print(letters + strlen(letters), 3, "%c%s", specs[i].letter, takes ? ":" : "");
    }
    for (int code; (code = getopt_long(count, arguments, letters, table, NULL)) != -1;) {
        if (code == ':')
            return FAIL(error, "%s needs a value", arguments[optind - 1]);
        if (code == '?' && optopt >= FIRST_CODE)
            return FAIL(error, "--%s takes no value", specs[optopt - FIRST_CODE].name);
        if (code == '?' && optopt)
            return FAIL(error, "%s has no option -%c (`poptrace %s --help` lists them)",
                        arguments[0], optopt, arguments[0]);
        if (code == '?')
            return FAIL(error, "%s has no option %s (`poptrace %s --help` lists them)",
                        arguments[0], arguments[optind - 1], arguments[0]);
        const struct option_spec *spec = code >= FIRST_CODE ? &specs[code - FIRST_CODE] : specs;
        while (code < FIRST_CODE && spec->letter != code)
            spec++;
        if (spec->kind ? !spec->kind->parse(optarg, spec->target)
                       : !choose(optarg, spec->value, spec->target))
            return FAIL(error, "--%s takes %s, not '%s'", spec->name,
                        spec->kind ? spec->kind->expected : spec->value, optarg);
    }
    return true;
}
