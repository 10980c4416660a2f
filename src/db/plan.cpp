#include "db/plan.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "db/error.hpp"
#include "db/quote.hpp"

namespace pgwhet::db {
namespace {

// These say what the planner thought, and not what it will do.
constexpr auto kIgnoredKeys =
    std::to_array<std::string_view>({"Startup Cost", "Total Cost", "Plan Rows", "Plan Width", "Planned Partitions",
                                     "Disabled", "Query Identifier", "Settings", "Planning", "Planning Time"});

// Works from the parser's events, so that no depth of plan can exhaust the stack.
class PlanReader final : public nlohmann::json::json_sax_t {
 public:
  [[nodiscard]] bool found_plan() const { return !plan_.root.type.empty(); }
  Plan take() { return std::move(plan_); }

  bool null() override { return sign("null"); }
  bool boolean(bool value) override { return sign(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return number(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override { return number(static_cast<double>(value)); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return number(value); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool string(string_t& value) override {
    static const std::map<std::string_view, std::string PlanNode::*> kFields = {
        {"Node Type", &PlanNode::type},
        {"Join Type", &PlanNode::variant},
        {"Strategy", &PlanNode::variant},
        {"Parent Relationship", &PlanNode::relationship},
        {"Subplan Name", &PlanNode::subplan_name},
        {"Relation Name", &PlanNode::relation},
        {"Index Name", &PlanNode::index}};
    if (const auto field = kFields.find(current_key()); field != kFields.end() && in_node()) {
      nodes_.back().*(field->second) = value;
    }
    return sign(quote_identifier(value));
  }

  bool key(string_t& name) override {
    Container& object = containers_.back();
    object.key = name;
    object.member_ignored = object.ignored || std::ranges::find(kIgnoredKeys, name) != kIgnoredKeys.end();
    plan_.uses_jit = plan_.uses_jit || (name == "JIT" && nodes_.empty());
    return sign(name + ':');
  }

  bool start_object(std::size_t /*size*/) override {
    const bool is_node = current_key() == (nodes_.empty() ? "Plan" : "Plans");
    if (is_node) {
      nodes_.emplace_back();
    }
    return open("{", "", is_node);
  }

  bool end_object() override {
    if (in_node()) {
      PlanNode node = std::move(nodes_.back());
      nodes_.pop_back();
      if (nodes_.empty()) {
        plan_.root = std::move(node);
      } else {
        nodes_[std::min(nodes_.size(), kMaxPlanDepth - 1) - 1].children.push_back(std::move(node));
      }
    }
    return close("}");
  }

  bool start_array(std::size_t /*size*/) override { return open("[", current_key(), false); }
  bool end_array() override { return close("]"); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  struct Container {
    std::string key;  // Of the member being read; in an array, the array's own.
    bool is_node = false;
    bool ignored = false;
    bool member_ignored = false;
  };

  [[nodiscard]] const std::string& current_key() const { return containers_.back().key; }
  [[nodiscard]] bool in_node() const { return containers_.back().is_node; }

  bool number(double value) {
    static const std::map<std::string_view, double PlanNode::*> kFields = {
        {"Plan Rows", &PlanNode::rows},
        {"Total Cost", &PlanNode::cost},
        {"Actual Loops", &PlanNode::loops},
        {"Actual Total Time", &PlanNode::ms_per_loop}};
    if (const auto field = kFields.find(current_key()); field != kFields.end() && in_node()) {
      nodes_.back().*(field->second) = value;
    }
    return sign(std::to_string(value));
  }

  bool open(std::string_view bracket, std::string key, bool is_node) {
    sign(bracket);
    const bool ignored = containers_.back().member_ignored;
    containers_.push_back({.key = std::move(key), .is_node = is_node, .ignored = ignored, .member_ignored = ignored});
    return true;
  }

  bool close(std::string_view bracket) {
    containers_.pop_back();
    return sign(bracket);
  }

  bool sign(std::string_view token) {
    if (!containers_.back().member_ignored) {
      plan_.signature.append(token).push_back(' ');
    }
    return true;
  }

  Plan plan_;
  std::vector<Container> containers_ = std::vector<Container>(1);
  std::vector<PlanNode> nodes_;  // From the root to the one being read.
};

}  // namespace

Plan read_plan(std::string_view explain_json) {
  PlanReader reader;
  if (!nlohmann::json::sax_parse(explain_json, &reader) || !reader.found_plan()) {
    throw ServerError("the server's answer to EXPLAIN is not a plan", "XX000", "", 0);
  }
  return reader.take();
}

}  // namespace pgwhet::db
