/* Captures the errors of libotf2, which would otherwise print them. Each thread has its own. */
#ifndef FORMATS_OTF2_ERRORS_H
#define FORMATS_OTF2_ERRORS_H

/* Call it before using libotf2. Forgets this thread's earlier errors. */
void otf2_capture_errors(void);

/* The first error since this function or otf2_capture_errors was last called. */
const char *otf2_take_error(void);

/* The errno of the first write that failed since otf2_capture_errors, or 0. This is the only sign
 * of such a failure: the libotf2 function that made the write returns success. */
int otf2_write_errno(void);

#endif
