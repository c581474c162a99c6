#include "analyzer/metrics/expression.h"

#include "common/text.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DEPTH = 64 };

struct stacks {
    double values[MOST_DEPTH + 1];
    char operators[MOST_DEPTH];
    size_t value_count, operator_count;
};

static int precedence(char symbol)
{
    return symbol == '(' ? 0 : symbol == '+' || symbol == '-' ? 1 : 2;
}

/* Applies the pending operators that bind at least so tightly. */
static void reduce(struct stacks *stacks, int least)
{
    while (stacks->operator_count && stacks->value_count > 1 &&
           precedence(stacks->operators[stacks->operator_count - 1]) >= least) {
        char symbol = stacks->operators[--stacks->operator_count];
        double right = stacks->values[--stacks->value_count],
               *left = &stacks->values[stacks->value_count - 1];
        *left = symbol == '+'   ? *left + right
                : symbol == '-' ? *left - right
                : symbol == '*' ? *left * right
                                : *left / right;
    }
}

bool expression_evaluate(const char *text, name_resolver *resolve, void *context, double *result,
                         struct error *error)
{
    struct stacks stacks = {0};
    bool wants_value = true;
    for (char token[256], *end; *(text += strspn(text, " \t")); text += strlen(token)) {
        TEXT_PRINT(token, "%.*s", strchr("()", *text) ? 1 : (int)strcspn(text, " \t()"), text);
        bool is_operator = !token[1] && strchr("+-*/)", *token);
        if (is_operator == wants_value || stacks.operator_count == MOST_DEPTH ||
            strpbrk(token + is_operator, "+*/"))
            return FAIL(error, "'%s' is out of place (operators stand between spaces)", token);
        if (strchr(token, ','))
            return FAIL(error, "'%s' is neither a number nor a name (a fraction has a point)",
                        token);
        if (is_operator)
            reduce(&stacks, *token == ')' ? 1 : precedence(*token));
        if (*token == ')' && stacks.operator_count-- == 0)
            return FAIL(error, "a parenthesis is closed that is not open");
        if (*token == '(' || (is_operator && *token != ')')) {
            stacks.operators[stacks.operator_count++] = *token;
        } else if (!is_operator) {
            double number = strtod(token, &end);
            stacks.values[stacks.value_count++] = *end ? resolve(context, token) : number;
        }
        wants_value = *token == '(' || (is_operator && *token != ')');
    }
    if (!wants_value)
        reduce(&stacks, 1);
    *result = stacks.values[0];
    return (!wants_value && !stacks.operator_count) || FAIL(error, "the formula is unfinished");
}
