/* Has a child process write this rank's sealed journal as OTF2, and waits for it. That keeps
 * libotf2 and libdw, and any crash of theirs, out of the application. */
#ifndef TRACER_CORE_FINISHING_H
#define TRACER_CORE_FINISHING_H

/* If it fails, the journal stays and any later command does the work. */
void finishing_run(void);

#endif
