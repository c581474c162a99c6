/* Reads a thread's Python frames straight from the memory of CPython 3.8 to 3.15. Its API will not
 * do: that needs the interpreter's lock and allocates, which a signal handler must not. */
#ifndef TRACER_CORE_PYTHON_FRAMES_H
#define TRACER_CORE_PYTHON_FRAMES_H

#include "tracer/core/memory_view.h"
#include "tracer/core/sites.h"

struct python_frame {
    uintptr_t code;       /* its code object */
    uint32_t fingerprint; /* of that, as another may take its address */
    int32_t offset;       /* in its bytecode */
    /* An address in the native frame of the interpreter that runs it. 0 before Python 3.11, where
     * each Python frame has a native one of its own, in python_evaluator. */
    uintptr_t native;
};

/* Looks for the interpreter, once. False if there is none, or its version is not known. */
bool python_frames_start(void);

/* The address of _PyEval_EvalFrameDefault. */
uintptr_t python_evaluator(void);

/* The calling thread's frames, the innermost first; none unless python_frames_start has succeeded.
 * A signal handler must give a view, as it may have interrupted a change of them. */
size_t python_frames_read(struct memory_view *view, struct python_frame *frames, size_t most);

/* Needs recorder.definitions. Without `has_line` it stands for the function as a whole. */
struct path_frame python_frame_name(struct python_frame frame, bool has_line);

#endif
