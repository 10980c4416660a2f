#pragma once

#include <exception>
#include <string_view>

#include "report/terminal.hpp"

namespace pgwhet::cli {

// Standard output is a pipe that nobody reads any more.
struct ReaderGone : std::exception {};

// Empty if it is not set.
std::string_view environment_variable(const char* name);

// Keeps a socket or file from taking the number of a closed stream, and a closed pipe from killing us unprepared.
void prepare_standard_streams();

// A terminal that can move its cursor.
bool is_interactive(int descriptor);
report::Terminal terminal_of(int descriptor);

// To standard output. Throws ReaderGone, or std::system_error.
void print_result(std::string_view text);

// To standard error, where a failure to write is no reason to stop. All but the first make their text harmless.
void print_raw_status(std::string_view text);
void print_note(std::string_view line);
void print_warning(std::string_view message);
void print_error(std::string_view message);

}  // namespace pgwhet::cli
