/* What libotf2 says when something fails. All of it is per thread. */
#ifndef FORMATS_OTF2_COMPLAINTS_H
#define FORMATS_OTF2_COMPLAINTS_H

/* Keeps libotf2 from printing, and forgets what it has said. */
void otf2_hush(void);

/* The first message since the last call of either. */
const char *otf2_complaint(void);

/* The errno of the first write since otf2_hush that failed, or 0. libotf2 returns success for it.
 */
int otf2_lost_write(void);

#endif
