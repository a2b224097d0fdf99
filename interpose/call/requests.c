#include "call/requests.h"

#include <errno.h>

#include "base/table.h"
#include "ledger/accounts.h"
#include "ledger/store.h"
#include "process/activate.h"
#include "stack/stack.h"

/* How many threads lend a stack, in the upper bits, and below them the sum of those stacks. */
static VT_PER_PROCESS uint64_t loans;
#define ONE_LOAN ((uint64_t)1 << 48)

static __thread struct {
    vt_ref lending;
    bool is_worker; /* it has been seen to run no Python, in a process that does */
} self __attribute__((tls_model("initial-exec")));

/* For each pool, its ordinal plus two, so that the host's is not the table's "absent". */
static VT_PER_PROCESS struct vt_table ordinals;

static vt_ref own_stack(void) {
    if (!vt_active() || vt_self.busy || !vt_tracking() || !vt_tensors_followed(0))
        return 0;
    int error = errno;
    vt_self.busy = true;
    vt_ref stack = vt_stack();
    vt_self.busy = false;
    errno = error;
    return stack;
}

static vt_ref stack_on_loan(void) {
    if (self.lending)
        return self.lending;
    uint64_t lent = VT_LOAD(loans);
    if (lent / ONE_LOAN != 1)
        return 0;
    vt_ref own = self.is_worker ? 0 : own_stack();
    if (own && ((struct vt_stack_record *)vt_store_at(own))->flags & VT_STACK_NO_PYTHON_THREAD)
        self.is_worker = true;
    return self.is_worker ? (vt_ref)(lent - ONE_LOAN) : own;
}

struct vt_request vt_request_begin(struct vt_allocator *allocator, const char *segment_label) {
    struct vt_request request = {.outer = vt_at_work};
    vt_at_work = (struct vt_at_work){.allocator = allocator, .label = segment_label};
    vt_ref stack = vt_active() ? stack_on_loan() : 0;
    if ((request.borrowed = stack))
        request.outer_loan = vt_stack_lend(stack);
    return request;
}

void vt_request_end(const struct vt_request *request) {
    vt_at_work = request->outer;
    if (request->borrowed)
        (void)vt_stack_lend(request->outer_loan);
}

int vt_request_ordinal(const void *pool) {
    if (!vt_active() || !vt_lock())
        return VT_NO_ORDINAL;
    if (vt_at_work.took_segment)
        (void)vt_table_exchange(&ordinals, (uintptr_t)pool, (uint64_t)vt_at_work.ordinal + 2);
    uint64_t known = vt_table_get(&ordinals, (uintptr_t)pool);
    vt_unlock();
    return known ? (int)known - 2 : VT_NO_ORDINAL;
}

int vt_only_ordinal(void) {
    if (!vt_active() || !vt_lock())
        return VT_NO_ORDINAL;
    int ordinal = VT_NO_ORDINAL, count = 0;
    for (const struct vt_account *account = vt_accounts(); account; account = account->next)
        if (account->record->ordinal != VT_HOST && !count++)
            ordinal = account->record->ordinal;
    vt_unlock();
    return count == 1 ? ordinal : VT_NO_ORDINAL;
}

static void lend(vt_ref stack) {
    uint64_t change = (stack ? ONE_LOAN + stack : 0) - (self.lending ? ONE_LOAN + self.lending : 0);
    self.lending = stack;
    __atomic_add_fetch(&loans, change, __ATOMIC_RELEASE);
}

struct vt_loan vt_loan_begin(void) {
    struct vt_loan loan = {own_stack(), self.lending};
    if (loan.stack)
        lend(loan.stack);
    return loan;
}

void vt_loan_end(const struct vt_loan *loan) {
    if (loan->stack && VT_LOAD(loans))
        lend(loan->outer);
    else if (loan->stack) /* This is a child that was forked within the call. */
        self.lending = 0;
}
