#include "cli/redact.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "workload/text.hpp"

namespace pgwhet::cli {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// scheme://user:PASSWORD@host
std::string_view password_before_host(std::string_view word) {
  const std::size_t at = word.rfind('@');
  const std::size_t slashes = word.find("//");
  const std::size_t colon = word.find(':', slashes < at ? slashes : 0);
  return at != kNowhere && colon < at ? word.substr(colon + 1, at - colon - 1) : "";
}

// Up to the next key, so that an unquoted space leaves nothing out.
std::string_view value_at(std::string_view rest) {
  rest = workload::trim(rest);
  const std::size_t quote_end = rest.starts_with('\'') ? rest.find('\'', 1) : 0;
  const std::size_t first_gap = rest.find_first_of(" &", quote_end);
  const std::size_t next_equals = rest.find('=', first_gap);
  return next_equals == kNowhere ? rest : rest.substr(0, rest.find_last_of(" &", next_equals));
}

std::vector<std::string_view> passwords_in(std::string_view word) {
  constexpr std::string_view kKey = "password";
  std::vector<std::string_view> passwords = {password_before_host(word)};
  const std::string lower = workload::ascii_lower(word);
  for (std::size_t key = lower.find(kKey); key != kNowhere; key = lower.find(kKey, key + 1)) {
    if (const std::string_view rest = workload::trim(word.substr(key + kKey.size())); rest.starts_with('=')) {
      passwords.push_back(value_at(rest.substr(1)));
    }
  }
  return passwords;
}

void hide(std::string& message, std::string_view secret) {
  constexpr std::string_view kMask = "***";
  const auto in_word = [&](std::size_t i) {
    return i < message.size() && std::isalnum(static_cast<unsigned char>(message[i])) != 0;
  };
  for (std::size_t at = message.find(secret); !secret.empty() && at != kNowhere; at = message.find(secret, at + 1)) {
    if ((at == 0 || !in_word(at - 1)) && !in_word(at + secret.size())) {
      message.replace(at, secret.size(), kMask);
      at += kMask.size() - 1;
    }
  }
}

}  // namespace

std::string redact_passwords(std::string message, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    for (std::string_view password : passwords_in(word)) {
      hide(message, password);
      // A parser that takes one of these for a separator quotes just a piece.
      while (!password.empty()) {
        const std::string_view piece = password.substr(0, password.find_first_of(" '@/:?&=,"));
        hide(message, piece);
        password.remove_prefix(std::min(piece.size() + 1, password.size()));
      }
    }
  }
  return message;
}

}  // namespace pgwhet::cli
