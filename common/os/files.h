#pragma once

#include "text/text.h"

namespace ibp {

struct FileText {
    std::string text;
    int error = 0;  // errno; EFBIG past `most` bytes, EINVAL for anything but a regular file
    bool only_root_writes = false;  // of the very file that was read, whatever its path names now
};

// Never waits for a FIFO or a terminal.
FileText read_file(const std::string& path, std::size_t most);
// Takes a pipe too, and waits for it.
FileText read_stream(const std::string& path, std::size_t most);

// Sorted as people count (mlx5_2 before mlx5_10); empty if it cannot be read. Stops after `most`.
Strings list_folder(const std::string& path, std::size_t most = 65536);
std::string read_link(const std::string& path);
std::string real_path(const std::string& path);
std::string base_name(const std::string& path);
bool exists(const std::string& path);
// As exec finds it; empty if it does not.
std::string found_on_path(const std::string& program, const std::string& path);

bool write_all(int fd, std::string_view text);

// A part of an absolute path, or of where its links lead, that others than root could change.
std::string untrusted_part(const std::string& path);

}  // namespace ibp
