/* Lets a C++ exception, pthread_exit or a cancellation run our cleanup attributes.
 *
 * Code built with -fexceptions refers to two functions of libgcc_s. Linking that library would load
 * the system's copy into every program, in the place of a newer one that the program may bring. So,
 * as glibc does, we define the two ourselves and open the library when a stack first unwinds. */
#include <unwind.h>

#include "base/base.h"
#include "base/loader.h"

typedef _Unwind_Reason_Code personality_function(int version, _Unwind_Action actions,
                                                 _Unwind_Exception_Class kind,
                                                 struct _Unwind_Exception *exception,
                                                 struct _Unwind_Context *frame);

VT_HIDDEN personality_function vt_personality __asm__("__gcc_personality_v0");
VT_HIDDEN void vt_resume(struct _Unwind_Exception *exception) __asm__("_Unwind_Resume");

static personality_function *personality;
static __typeof__(&vt_resume) resume;

static _Unwind_Reason_Code stop_at_once(struct _Unwind_Context *frame, void *unused) {
    (void)frame, (void)unused;
    return _URC_END_OF_STACK;
}

static bool open_libgcc(void) {
    void *library = vt_open("libgcc_s.so.1", 0);
    if (!library)
        return false;
    /* The exception may come from a copy of the unwinder that is linked into the program. The
     * shared one can take over only after it has set itself up, which its first walk does. */
    __typeof__(&_Unwind_Backtrace) walk = vt_symbol(library, "_Unwind_Backtrace");
    (void)walk(stop_at_once, NULL);
    VT_STORE(resume, vt_symbol(library, "_Unwind_Resume"));
    VT_STORE(personality, vt_symbol(library, "__gcc_personality_v0"));
    return true;
}

_Unwind_Reason_Code vt_personality(int version, _Unwind_Action actions,
                                   _Unwind_Exception_Class kind,
                                   struct _Unwind_Exception *exception,
                                   struct _Unwind_Context *frame) {
    if (VT_LOAD(personality) || open_libgcc())
        return VT_LOAD(personality)(version, actions, kind, exception, frame);
    vt_give_up("an exception passed through a hook, and libgcc_s.so.1 is missing");
    return _URC_CONTINUE_UNWIND;
}

void vt_resume(struct _Unwind_Exception *exception) {
    VT_LOAD(resume)(exception);
}
