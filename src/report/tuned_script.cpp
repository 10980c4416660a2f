#include "report/tuned_script.hpp"

#include <fmt/format.h>

#include "report/terminal.hpp"
#include "report/wording.hpp"
#include "sql/parse/lexer.hpp"
#include "workload/directive.hpp"

namespace pgwhet::report {
namespace {

constexpr std::size_t kCommentWidth = 110;

std::string terminated(std::string_view text) {
  sql::Token last;
  for (std::size_t offset = 0; offset < text.size(); offset += last.text.size()) {
    last = sql::token_at(text, offset);
  }
  return fmt::format("{}{};\n", text, last.kind == sql::Token::Kind::LineComment ? "\n" : "");
}

// The bar keeps a wrapped line from reading as a directive.
std::string comment(std::string_view text) {
  std::string result;
  for (const std::string& line : wrap(harmless(text), kCommentWidth)) {
    result += fmt::format("-- | {}\n", line);
  }
  return result;
}

}  // namespace

std::string runnable_sql(const tune::Finding& finding, const tune::Proposal& proposal) {
  std::string script = proposal.settings.empty() ? "" : "BEGIN;\n";
  for (const std::string& line : set_local_lines(proposal.settings)) {
    script += line + '\n';
  }
  script += fmt::format("-- name: {}\n", harmless(finding.name));
  for (const db::Parameters& values : finding.parameter_sets) {
    script += values.empty() ? "" : fmt::format("-- params: {}\n", workload::format_values(values));
  }
  return script + terminated(proposal.sql) + (proposal.settings.empty() ? "" : "COMMIT;\n");
}

std::string tuned_script(const tune::Findings& run, const tune::Finding& finding, const tune::Proposal& proposal) {
  const auto [name, before, after, speedup, steps, evidence] = table_row(finding);
  std::string script =
      comment(fmt::format("From {} to {} ({}) by {}; evidence: {}.", before, after, speedup, steps, evidence));
  script += comment(finding.reason);
  for (const std::string& remark : remarks(finding)) {
    script += comment(remark);
  }
  std::string session = fmt::format("Measured on PostgreSQL {} as {}", run.server.version, run.server.role);
  for (const auto& [setting, value] : run.session.settings) {
    session += fmt::format(", with {} = {}", setting, value);
  }
  return script + comment(session + ".") + '\n' + runnable_sql(finding, proposal);
}

}  // namespace pgwhet::report
