#include "sql/mirror/copy_closure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "db/error.hpp"
#include "sql/mirror/copy_relations.hpp"
#include "sql/mirror/copy_routines.hpp"
#include "sql/mirror/copy_types.hpp"

namespace pgwhet::sql {
namespace {

using db::ObjectKind;

// Objects depend on each other in every direction: a view on a function on a table's row type on a range on an
// operator class. So each round copies what it can, until one copies nothing.
class Copier {
 public:
  Copier(Replica& replica, const Closure& closure) : replica_(&replica), closure_(&closure), routines_(replica) {}

  Failures copy() && {
    list_steps();
    for (const db::ExtensionDefinition& extension : closure_->extensions) {
      attempt(single({}, [&] { install_extension(*replica_, extension); }));
    }
    routines_.survey(*closure_);
    do {  // NOLINT(cppcoreguidelines-avoid-do-while)
      while (run_round()) {
      }
    } while (give_up_on_a_view() || give_up_on_types());
    routines_.hide_surplus(*closure_);
    hide_newer_builtins();
    return failures();
  }

 private:
  struct Step {
    Object object;  // What is spoilt if it fails; nothing if its OID is 0.
    std::function<bool()> run;
    const db::RelationDefinition* view = nullptr;
  };

  static Step single(Object object, std::function<void()> action) {
    return {object, [action = std::move(action)] {
              action();
              return true;
            }};
  }

  // In the order that needs the fewest rounds.
  void list_steps() {
    for (const auto& named : closure_->names) {
      if (!named.second.empty()) {
        steps_.push_back(single({}, [this, &named] { copy_name(*replica_, named.first); }));
      }
    }
    for (const db::CollationDefinition& collation : closure_->collations) {
      steps_.push_back(single({ObjectKind::Collation, collation.oid}, [&] { copy_collation(*replica_, collation); }));
    }
    for (const db::TypeDefinition& type : closure_->types) {
      steps_.push_back({{ObjectKind::Type, type.oid}, [&] { return copy_type_and_survey(type); }});
    }
    list_relations(false);
    list_routines();
    for (const db::RelationDefinition& table : closure_->relations) {
      if (table.oid >= db::kFirstUserOid) {
        steps_.push_back({{}, [&] { return complete_table(*replica_, table); }});
      }
    }
    list_relations(true);
  }

  void list_relations(bool views) {
    const auto first = static_cast<std::ptrdiff_t>(steps_.size());
    for (const db::RelationDefinition& relation : closure_->relations) {
      if ((relation.kind == 'v') == views) {
        steps_.push_back({{ObjectKind::Relation, relation.oid},
                          [&] { return copy_relation(*replica_, relation); },
                          views ? &relation : nullptr});
      }
    }
    std::ranges::sort(steps_.begin() + first, steps_.end(), {}, &Step::object);
  }

  void list_routines() {
    for (const db::FunctionDefinition& function : closure_->functions) {
      steps_.push_back({{ObjectKind::Function, function.oid}, [&] { return routines_.copy(function); }});
    }
    for (const db::OperatorDefinition& op : closure_->operators) {
      steps_.push_back({{ObjectKind::Operator, op.oid}, [&] { return routines_.copy(op); }});
    }
    std::vector<db::CastDefinition> casts = closure_->casts;
    if (closure_->has_builtin_casts) {
      routines_.reconcile_builtin_casts(casts);
    }
    for (const db::CastDefinition& cast : casts) {
      steps_.push_back(
          {{ObjectKind::Type, std::max(cast.source, cast.target)}, [this, cast] { return routines_.copy(cast); }});
    }
    for (const db::FamilyMember& member : closure_->family_members) {
      steps_.push_back({{ObjectKind::Type, member.left}, [&] { return routines_.copy(member); }});
    }
  }

  // A range type brings constructors along.
  bool copy_type_and_survey(const db::TypeDefinition& type) {
    const bool copied = copy_type(*replica_, type);
    if (copied && type.kind == 'r') {
      routines_.survey(*closure_);
    }
    return copied;
  }

  bool attempt(const Step& step) {
    try {
      return step.run();
    } catch (const db::ServerError& error) {
      causes_[step.object] = error.what();
      return false;
    }
  }

  bool run_round() {
    return std::erase_if(steps_, [this](const Step& step) { return attempt(step); }) != 0;
  }

  // One at a time, since the other views may be waiting only for this one.
  bool give_up_on_a_view() {
    for (Step& step : steps_) {
      if (step.view != nullptr && replica_->has_types(types_needed(*step.view))) {
        step.run = [this, view = std::exchange(step.view, nullptr)] { return copy_view_as_table(*replica_, *view); };
        return true;
      }
    }
    return false;
  }

  bool give_up_on_types() {
    std::set<Object> missing;
    for (const Object& object : closure_->objects) {
      if (object.first == ObjectKind::Type && !replica_->has_types({object.second})) {
        missing.insert(object);
      }
    }
    // Whatever has a missing type as a column or base would only fail again.
    std::erase_if(steps_, [&](const Step& step) {
      const bool is_stuck = missing.contains(step.object) || step.object.first == ObjectKind::Relation;
      if (is_stuck) {
        fail(step.object);
      }
      return is_stuck;
    });
    for (const Object& type : missing) {
      fail(type);
      add_placeholder_type(*replica_, type.second);
    }
    return !missing.empty();
  }

  // A relation, type or collation of ours in pg_catalog would win over the user's own of that name.
  void hide_newer_builtins() {
    static const std::map<ObjectKind, const char*> kHide = {
        {ObjectKind::Relation, "UPDATE pg_class SET relnamespace = $2::regnamespace WHERE oid = ANY ($1)"},
        {ObjectKind::Type, "UPDATE pg_type SET typnamespace = $2::regnamespace WHERE oid = ANY ($1)"},
        {ObjectKind::Collation, "UPDATE pg_collation SET collnamespace = $2::regnamespace WHERE oid = ANY ($1)"}};
    std::vector<db::ObjectName> absent;
    for (const auto& [name, oids] : closure_->names) {
      if (oids.empty() && name.name.schema == "pg_catalog" && kHide.contains(name.kind)) {
        absent.push_back(name);
      }
    }
    const std::vector<db::Oids> ours = replica_->catalog().find(absent);
    for (std::size_t i = 0; i < absent.size(); ++i) {
      if (!ours[i].empty()) {
        replica_->connection().query(kHide.at(absent[i].kind),
                                     {db::oid_array_parameter(ours[i]), std::string(kPrivateSchema)});
      }
    }
  }

  void fail(const Object& object) {
    if (object.second != 0) {
      const auto cause = causes_.find(object);
      failures_[object] = cause == causes_.end() ? "it needs something that could not be copied" : cause->second;
    }
  }

  Failures failures() {
    for (const Step& step : steps_) {
      fail(step.object);
    }
    return std::move(failures_);
  }

  Replica* replica_;
  const Closure* closure_;
  RoutineCopier routines_;
  std::vector<Step> steps_;
  Failures causes_;  // The latest complaint about each object, which a later round may overcome.
  Failures failures_;
};

}  // namespace

Failures copy_closure(Replica& replica, const Closure& closure) { return Copier(replica, closure).copy(); }

}  // namespace pgwhet::sql
