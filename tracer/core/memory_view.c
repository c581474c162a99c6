#include "tracer/core/memory_view.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* It names the calling thread, as the process's first one may have ended. The call goes past the C
 * library, where a sanitizer would find fault with what is read. */
bool memory_read(uintptr_t address, void *into, size_t size)
{
    static _Thread_local pid_t own __attribute__((tls_model("initial-exec")));
    own = own ? own : gettid();
    return syscall(SYS_process_vm_readv, (long)own, &(struct iovec){into, size}, 1L,
                   &(struct iovec){(void *)address, size}, 1L, 0L) == (long)size;
}

static const uint8_t *line_at(struct memory_view *view, uintptr_t address)
{
    for (unsigned i = 0; i < VIEW_LINES; i++) {
        unsigned line = (view->latest + i) % VIEW_LINES;
        if (view->addresses[line] == address + 1)
            return view->lines[view->latest = line];
    }
    unsigned line = view->latest = view->oldest++ % VIEW_LINES;
    view->addresses[line] =
        memory_read(address, view->lines[line], VIEW_LINE_BYTES) ? address + 1 : 0;
    return view->addresses[line] ? view->lines[line] : NULL;
}

bool memory_view_read(struct memory_view *view, uintptr_t address, void *into, size_t size)
{
    for (uint8_t *at = into; size > 0;) {
        size_t offset = address % VIEW_LINE_BYTES, part = MINIMUM(size, VIEW_LINE_BYTES - offset);
        const uint8_t *line = line_at(view, address - offset);
        if (!line)
            return false;
        at = mempcpy(at, line + offset, part);
        address += part;
        size -= part;
    }
    return true;
}

void memory_view_clear(struct memory_view *view)
{
    memset(view->addresses, 0, sizeof view->addresses);
}
