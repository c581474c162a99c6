/* Gets the recorder's variables past a launcher. Some pass no variable to other nodes unless they
 * are told to, and all let the user limit what is passed, or set an LD_PRELOAD that would replace
 * ours. */
#ifndef TRACER_LAUNCHER_EXPORTS_H
#define TRACER_LAUNCHER_EXPORTS_H

/* After environment_prepare. Gives the command with the launcher's options extended, and the
 * application's arguments as they were. When memory runs out, that is the command itself. */
char **exports_extend(char **command, const char *library);

#endif
