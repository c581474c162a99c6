/* When glibc frees a large block, it moves all later ones up to that size from mappings to the
 * heap. That would change where the application's arrays lie, and how fast it runs. So the library
 * is linked with --wrap=free, and shrinks a block before it lets go of it. */
#include <errno.h>
#include <stdlib.h>

void real_free(void *block) __asm__("__real_free");
void wrapped_free(void *block) __asm__("__wrap_free");

__attribute__((used)) void wrapped_free(void *block)
{
    int cause = errno;
    void *shrunk = block ? realloc(block, 1) : NULL;
    real_free(shrunk ? shrunk : block);
    errno = cause;
}
