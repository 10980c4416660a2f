#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "db/connection.hpp"

namespace pgwhet::sql {

// A view of one value in a NodeTree: a node, a list, a scalar or null. What is missing reads as null, and null reads
// as an empty list, zero, false or an empty string.
class Node {
 public:
  struct Entry {
    enum class Kind : std::uint8_t { Null, Scalar, Datum, List, Struct };
    const char* field = nullptr;  // Its name in the parent, ended by a space.
    const char* text = nullptr;   // A scalar's token, a datum's bytes or a struct's tag.
    std::uint32_t length = 0;
    std::uint32_t extent = 1;  // Entries in its subtree, which follow it.
    Kind kind = Kind::Null;
  };

  class Iterator {
   public:
    using value_type = Node;
    using difference_type = std::ptrdiff_t;
    Iterator() = default;
    explicit Iterator(const Entry* entry) : entry_(entry) {}
    Node operator*() const { return Node(entry_); }
    Iterator& operator++() {
      entry_ += entry_->extent;
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const Entry* entry_ = nullptr;
  };

  Node() = default;
  explicit Node(const Entry* entry) : entry_(entry) {}

  explicit operator bool() const { return entry_ != nullptr && entry_->kind != Entry::Kind::Null; }

  [[nodiscard]] std::string_view tag() const;  // "FUNCEXPR"; empty unless this is a struct.
  [[nodiscard]] bool is(std::string_view name) const { return tag() == name; }
  [[nodiscard]] bool is_list() const { return entry_ != nullptr && entry_->kind == Entry::Kind::List; }
  Node operator[](std::string_view field) const;

  // A list's elements, or a struct's fields.
  [[nodiscard]] Iterator begin() const { return Iterator(entry_ == nullptr ? nullptr : entry_ + 1); }
  [[nodiscard]] Iterator end() const { return Iterator(entry_ == nullptr ? nullptr : entry_ + entry_->extent); }
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Node at(std::size_t index) const;  // Takes time in proportion to `index`.
  [[nodiscard]] std::vector<Node> elements() const { return {begin(), end()}; }

  [[nodiscard]] int integer() const;
  [[nodiscard]] db::Oid oid() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::string string() const;  // Also a constant's value, as pgwhet_analyze spells it.
  [[nodiscard]] std::vector<std::string> strings() const;

  // Calls `visit` for every struct in the subtree, parents first, without recursion.
  void for_each_struct(const std::function<void(Node)>& visit) const;

 private:
  [[nodiscard]] std::string_view token() const;

  const Entry* entry_ = nullptr;
};

// PostgreSQL's text format for its own trees, from the mirror's export or a pg_node_tree column of any version.
class NodeTree {
 public:
  explicit NodeTree(std::string text);  // Throws std::runtime_error if it is malformed.

  [[nodiscard]] Node root() const { return Node(entries_.data()); }

 private:
  std::unique_ptr<const std::string> text_;  // Entries point into it, so it must not move.
  std::vector<Node::Entry> entries_;
};

}  // namespace pgwhet::sql
