#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// What psql adds to a file of SQL.
namespace pgwhet::workload {

struct MetaCommand {
  enum class Kind : std::uint8_t {
    None,     // Just a backslash.
    Send,     // \g and its kin end a statement.
    Reset,    // \r drops it.
    Include,  // \i
    CopyIn,   // \copy … from stdin, which data follows.
    Other,
  };

  Kind kind = Kind::None;
  std::size_t end = 0;
};

// The command whose backslash is at `offset`.
MetaCommand meta_command_at(std::string_view text, std::size_t offset);

// Just past the data of a COPY … FROM stdin whose command ends at `offset`.
std::size_t copy_data_end(std::string_view text, std::size_t offset);

}  // namespace pgwhet::workload
