#pragma once

// Which files the job's libraries would read, and which of their lines would take effect.

#include "model/variables.h"
#include "os/tree.h"

namespace ibp {

struct FileSearch {
    Variables environment;
    bool for_nccl = true;
    bool for_rccl = true;
    bool in_a_job = true;  // or only as its user, with none of its variables and in another folder
};

// Skips what is no regular file or too large, and the user's files if they are slow. A thread may
// then be left waiting for them, so the caller should soon exit.
std::vector<Assignment> read_job_files(const Tree& tree, const FileSearch& search);

}  // namespace ibp
