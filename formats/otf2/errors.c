#include "formats/otf2/errors.h"

#include "common/error.h"

#include <errno.h>
#include <otf2/otf2.h>
#include <pthread.h>
#include <string.h>

static _Thread_local const char *first_error; /* a constant text of libotf2, or NULL */
static _Thread_local int write_errno;

/* libotf2 calls this on an error, and its failing function then returns the code that we return.
 * After a failed write it frees the file's buffer and yet goes on using it. So for writes we note
 * errno and return success. */
static OTF2_ErrorCode keep_error(void *context UNUSED, const char *file UNUSED,
                                 uint64_t line UNUSED, const char *function, OTF2_ErrorCode code,
                                 const char *format UNUSED, va_list arguments UNUSED)
{
    if (strcmp(function, "otf2_file_posix_write") == 0 ||
        strcmp(function, "otf2_file_posix_close") == 0) {
        write_errno = write_errno ? write_errno : errno ? errno : EIO;
        return OTF2_SUCCESS;
    }
    if (!first_error && code > OTF2_SUCCESS)
        first_error = OTF2_Error_GetDescription(code);
    return code;
}

static void register_callback(void)
{
    OTF2_Error_RegisterCallback(keep_error, NULL);
}

void otf2_capture_errors(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_callback);
    first_error = NULL;
    write_errno = 0;
}

const char *otf2_take_error(void)
{
    const char *text = first_error;
    first_error = NULL;
    return text ? text : "libotf2 gives no reason";
}

int otf2_write_errno(void)
{
    return write_errno;
}
