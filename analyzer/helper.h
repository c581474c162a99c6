/* What a process does when it is not the lead of its crew. */
#ifndef ANALYZER_HELPER_H
#define ANALYZER_HELPER_H

/* Returns on ORDER_QUIT. Its errors go to the lead. */
void helper_serve(void);

#endif
