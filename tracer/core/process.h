/* Notes the command line and the CPU binding of the process in its journal. */
#ifndef TRACER_CORE_PROCESS_H
#define TRACER_CORE_PROCESS_H

void process_note_command(void);
void process_note_binding(void);

#endif
