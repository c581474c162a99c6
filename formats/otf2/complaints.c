#include "formats/otf2/complaints.h"

#include "common/error.h"

#include <errno.h>
#include <otf2/otf2.h>
#include <pthread.h>
#include <string.h>

static _Thread_local struct error complaint;
static _Thread_local bool has_complaint;
static _Thread_local int lost_write;

/* What this returns is what the failing function of libotf2 returns. When told that a write failed,
 * libotf2 frees the file's buffer and goes on using it. So it is not told. */
static OTF2_ErrorCode keep_complaint(void *context, const char *file, uint64_t line,
                                     const char *function, OTF2_ErrorCode code, const char *format,
                                     va_list arguments)
{
    (void)context, (void)file, (void)line, (void)format, (void)arguments;
    if (strcmp(function, "otf2_file_posix_write") == 0 ||
        strcmp(function, "otf2_file_posix_close") == 0) {
        lost_write = lost_write ? lost_write : errno ? errno : EIO;
        return OTF2_SUCCESS;
    }
    if (!has_complaint && code > OTF2_SUCCESS) {
        error_set(&complaint, "%s", OTF2_Error_GetDescription(code));
        has_complaint = true;
    }
    return code;
}

static void register_callback(void)
{
    OTF2_Error_RegisterCallback(keep_complaint, NULL);
}

void otf2_hush(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_callback);
    has_complaint = false;
    lost_write = 0;
}

const char *otf2_complaint(void)
{
    bool had = has_complaint;
    has_complaint = false;
    return had ? complaint.text : "libotf2 gives no reason";
}

int otf2_lost_write(void)
{
    return lost_write;
}
