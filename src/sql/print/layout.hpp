#pragma once

#include <string>
#include <string_view>
#include <vector>

// Line breaks and indentation. Until the text is finished a break is a NUL, which SQL cannot contain, so that
// indenting never touches a newline inside a literal or a name.
namespace pgwhet::sql::layout {

constexpr char kBreak = '\0';

std::string join(const std::vector<std::string>& items, std::string_view separator);
std::string lines(const std::vector<std::string>& items);

// Indents all lines but the first.
std::string hang(std::string_view text);

// Items after a keyword: on its line if they fit, else one below the other.
std::string comma_list(std::string_view keyword, const std::vector<std::string>& items);

// Items inside brackets, filling lines.
std::string filled_list(const std::vector<std::string>& items);

// Parts with a space between if they fit on a line, else each on its own, indented.
std::string spaced_or_stacked(const std::vector<std::string>& parts);

// A query in parentheses: on one line if it is short, else as an indented block.
std::string parenthesised_block(std::string_view query);

std::string finish(std::string text);

}  // namespace pgwhet::sql::layout
