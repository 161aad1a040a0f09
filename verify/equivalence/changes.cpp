#include "verify/equivalence/changes.h"

#include <bit>
#include <unordered_map>

#include "ir/intrinsic.h"
#include "ir/walk.h"

namespace tir2cl::verify {
namespace {

using namespace ir;

/// Two hashes of a statement. The first knows variables and memories by name, and survives an added definition.
/// The second knows them by the order in which they first appear, and survives renaming.
using Keys = std::array<size_t, 2>;

struct Entry {
  Change change;
  Keys keys{};
};

class Lister {
 public:
  explicit Lister(const Function& function) {
    for (const Parameter& parameter : function.parameters) std::visit([&](const auto& node) { add(node); }, parameter);
    list(function.body, 0);
  }

  std::vector<Entry> entries;

 private:
  void add(size_t key, size_t value) { keys_[key] = (std::rotl(keys_[key], 23) ^ value) * 0x9E3779B97F4A7C15ULL; }
  void add(size_t value) {
    add(0, value);
    add(1, value);
  }
  void add(Type type) { add(static_cast<size_t>(type.kind << 16 | type.bits << 8 | type.lanes)); }

  template <class Node>
  void add(const std::shared_ptr<const Node>& named) {
    if (!named) return;
    add(0, std::hash<std::string>()(named->name));
    add(1, numbers_.try_emplace(named.get(), numbers_.size()).first->second);
    add(named->type);
  }

  void add_expr(const Expr& expr) {
    visit(expr, [&](const Expr& part) {
      add(static_cast<size_t>(part->op));
      add(part->type);
      add(part->int_value ^ std::bit_cast<size_t>(part->float_value));
      add(std::bit_cast<size_t>(part->intrinsic));
      add(part->var);
      add(part->memory);
    });
  }

  void add_own_parts(const Stmt& stmt) {
    add(stmt->form.index());
    if (const auto* let = stmt->as<Let>()) add(let->var);
    if (const auto* store = stmt->as<Store>()) add(store->memory);
    if (const auto* loop = stmt->as<For>()) add(loop->var);
    if (const auto* jump = stmt->as<Jump>()) add(static_cast<size_t>(jump->kind));
    if (const auto* alloc = stmt->as<Alloc>()) {
      add(alloc->memory);
      for (const Exprs* exprs : {&alloc->memory->shape, &alloc->memory->values}) {
        for (const Expr& expr : *exprs) add_expr(expr);
      }
    }
    for_each_expr(stmt, [&](const Expr& expr) { add_expr(expr); });
  }

  void list(const Block& block, uint32_t kernel_line) {
    for (const Stmt& stmt : block) {
      const uint32_t line = stmt->as<Kernel>() != nullptr ? stmt->location.line : kernel_line;
      keys_ = {};
      add_own_parts(stmt);
      entries.push_back({{stmt, line, conditions_}, keys_});
      const auto* branch = stmt->as<If>();
      if (branch != nullptr) conditions_.push_back(branch->condition);
      for_each_block(stmt, [&](const Block& inner) { list(inner, line); });
      if (branch != nullptr) conditions_.pop_back();
    }
  }

  Keys keys_{};
  Exprs conditions_;
  std::unordered_map<const void*, size_t> numbers_;
};

bool are_alike(const Entry& a, const Entry& b) { return a.keys[0] == b.keys[0] || a.keys[1] == b.keys[1]; }

/// Those of `entries` for which no statement of `others` is left.
std::vector<Change> unmatched(std::span<const Entry> entries, std::span<const Entry> others) {
  std::array<std::unordered_map<size_t, int>, 2> left;
  for (const Entry& other : others) {
    for (size_t key = 0; key < left.size(); ++key) ++left[key][other.keys[key]];
  }
  std::vector<Change> changes;
  for (const Entry& entry : entries) {
    const int by_name = left[0][entry.keys[0]]--;
    const int by_order = left[1][entry.keys[1]]--;
    if (by_name <= 0 && by_order <= 0) changes.push_back(entry.change);
  }
  return changes;
}

}  // namespace

std::array<std::vector<Change>, 2> find_changes(const Function& first, const Function& second) {
  const std::array lists{Lister(first).entries, Lister(second).entries};
  std::span a(lists[0]);
  std::span b(lists[1]);
  while (!a.empty() && !b.empty() && are_alike(a.front(), b.front())) {
    a = a.subspan(1);
    b = b.subspan(1);
  }
  while (!a.empty() && !b.empty() && are_alike(a.back(), b.back())) {
    a = a.first(a.size() - 1);
    b = b.first(b.size() - 1);
  }
  std::array changes{unmatched(a, b), unmatched(b, a)};
  if (changes[0].empty() && changes[1].empty() && !a.empty() && !b.empty()) return {{{a[0].change}, {b[0].change}}};
  return changes;
}

std::set<uint32_t> corresponding_lines(const Function& first, const std::set<uint32_t>& lines, const Function& second) {
  std::set<uint32_t> result;
  if (lines.empty()) return result;
  const std::vector<Entry> others = Lister(second).entries;
  for (const Lister own(first); const Entry& entry : own.entries) {
    if (!lines.contains(entry.change.stmt->location.line)) continue;
    for (const Entry& other : others) {
      if (are_alike(entry, other)) result.insert(other.change.stmt->location.line);
    }
  }
  return result;
}

}  // namespace tir2cl::verify
