#include <fmt/format.h>

#include <cstddef>
#include <exception>
#include <memory>
#include <set>
#include <utility>

#include "db/error.hpp"
#include "tune/intake.hpp"
#include "tune/search.hpp"
#include "tune/tuner.hpp"

namespace pgwhet::tune {
namespace {

using measure::Candidate;

constexpr std::size_t kMostListed = 24;

// Level by level, so that the simplest come first.
std::vector<Proposal> rewrites_of(const Candidate& printed, const std::vector<ActiveSource>& sources) {
  std::vector<Proposal> proposals;
  std::set<std::string> seen{printed.statement->sql.text()};
  std::vector<Candidate> bases{printed};
  for (int level = 0; level < kMostRewriteLevels; ++level) {
    for (const Candidate& base : std::exchange(bases, {})) {
      for (const ActiveSource& active : sources) {
        if (active.kind != Source::Kind::Rewrites || proposals.size() >= kMostListed) {
          continue;
        }
        for (Candidate& candidate : active.source->propose(base, nullptr)) {
          if (proposals.size() < kMostListed && seen.insert(candidate.statement->sql.text()).second) {
            proposals.push_back(to_proposal(candidate));
            bases.push_back(std::move(candidate));
          }
        }
      }
    }
  }
  return proposals;
}

void fill(Listing& listing, const workload::Entry& entry, sql::Binder& binder,
          const std::vector<ActiveSource>& sources) {
  sql::Binder::Reprint reprint = binder.reprint(*bind_entry(binder, entry).statement);
  if (!reprint.statement) {
    listing.reason = "it cannot be rewritten: " + reprint.why_not;
    return;
  }
  listing.printed_sql = reprint.statement->sql.text();
  listing.candidates =
      rewrites_of({.statement = std::make_shared<const sql::Statement>(std::move(*reprint.statement))}, sources);
  const std::size_t count = listing.candidates.size();
  listing.status = count == 0 ? Status::Unchanged : Status::Review;
  listing.reason =
      count == 0 ? "no rule applies" : fmt::format("{} candidate{}, not run or measured", count, count == 1 ? "" : "s");
}

}  // namespace

std::vector<Listing> list_rewrites(sql::Mirror& mirror, const std::vector<workload::Entry>& workload) {
  std::vector<Listing> listings;
  listings.reserve(workload.size());
  for (const workload::Entry& entry : workload) {
    listings.push_back({.name = entry.name, .location = entry.location(), .sql = entry.sql});
  }
  std::size_t next = 0;
  try {
    sql::Binder binder(mirror);
    const std::vector<ActiveSource> sources = activate(registered_sources(), {}, binder);
    prepare_mirror(mirror, workload);
    for (; next < workload.size(); ++next) {
      try {
        fill(listings[next], workload[next], binder, sources);
      } catch (const std::exception& error) {
        Refusal refusal = refusal_for(error, workload[next]);
        listings[next].status = refusal.status;
        listings[next].reason = std::move(refusal.reason);
      }
    }
  } catch (const db::Interrupted&) {
    for (; next < workload.size(); ++next) {
      listings[next].status = Status::Skipped;
      listings[next].reason = "interrupted before it was rewritten";
    }
  }
  return listings;
}

}  // namespace pgwhet::tune
