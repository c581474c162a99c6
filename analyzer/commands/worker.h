/* What a process does when it is not the lead of its crew. */
#ifndef ANALYZER_COMMANDS_WORKER_H
#define ANALYZER_COMMANDS_WORKER_H

/* Returns on REQUEST_QUIT. Its errors go to the lead. */
void worker_serve(void);

#endif
