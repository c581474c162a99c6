/* Has this rank's sealed journal written as OTF2, and waits for that. A child process does it: the
 * application gets neither libotf2 nor libdw into its address space, and no fault of theirs. */
#ifndef TRACER_CORE_FINISHING_H
#define TRACER_CORE_FINISHING_H

/* If it fails, the journal stays and any later command does the work. */
void encoding_run(void);

#endif
