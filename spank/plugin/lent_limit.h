#pragma once

#include "limits/limits.h"

namespace ibp {

// Under `observe`, the probe needs the locked memory that `strict` would give. Only root can lift
// the hard limit, so a task has it lifted until the check is over, and the job never does.
class LentLimit {
public:
    void lend(Limit wanted) {
        const rlimit now = limit_of(0, RLIMIT_MEMLOCK);
        const rlimit lifted{now.rlim_cur, value_of(wanted)};
        if (lifted.rlim_max <= now.rlim_max || setrlimit(RLIMIT_MEMLOCK, &lifted) != 0) return;
        before_ = now;
        lifted_ = lifted;
    }

    struct Return {
        const LentLimit& loan;

        ~Return() {
            // Another plugin may have set a limit since, and that stands.
            const rlimit now = limit_of(0, RLIMIT_MEMLOCK);
            if (loan.lifted_ && now.rlim_cur == loan.lifted_->rlim_cur &&
                now.rlim_max == loan.lifted_->rlim_max) {
                setrlimit(RLIMIT_MEMLOCK, &loan.before_);
            }
        }
    };

private:
    rlimit before_{};
    std::optional<rlimit> lifted_;
};

}  // namespace ibp
