// Turns a private scalar that is assigned once into a let. TVM's sorts and scans keep their indices in such scalars,
// where neither range analysis nor common subexpression elimination can see them.
//
// Before:
//   once = T.alloc_buffer((1,), "int32", scope="local")
//   ...
//   once[0] = t * 4 + k
//   ...
//   B[once[0]] = twice[0]
// After:
//   once: T.int32 = t * 4 + k
//   ...
//   B[once] = twice[0]

#include "codegen/lower/passes.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// Finds the scalars with one store, whose reads all come later in the block of that store.
class Finder {
 public:
  explicit Finder(const Block& body) { walk(body); }

  /// The let's variable for each such scalar. It is null for one that is never accessed.
  std::unordered_map<Memory, Var> variables;

 private:
  void walk(const Block& block) {
    std::vector<Memory> assigned;
    for (const Stmt& stmt : block) {
      const auto* alloc = stmt->as<Alloc>();
      if (alloc != nullptr && alloc->memory->scope == Scope::Local && is_constant(element_count(alloc->memory), 1))
        variables[alloc->memory] = nullptr;
      // Virtual threads share a scalar that was allocated outside them.
      if (const auto* counted = stmt->as<For>(); counted != nullptr && counted->kind == For::VirtualThread) {
        for (const Memory& memory : written_memories(counted->body)) variables.erase(memory);
      }
      if (!variables.empty()) note_accesses(stmt, assigned);
      for_each_block(stmt, [&](const Block& body) { walk(body); });
    }
    for (const Memory& memory : assigned) visible_.erase(memory);
  }

  void note_accesses(const Stmt& stmt, std::vector<Memory>& assigned) {
    for_each_access(stmt, [&](const Access& access) {
      const auto found = variables.find(access.memory);
      if (found == variables.end()) return;
      const bool is_whole =
          access.type == access.memory->type &&
          std::ranges::all_of(access.indices, [](const Expr& index) { return is_constant(index, 0); });
      const bool is_first_store = access.is_write && stmt->as<Store>() != nullptr && !found->second;
      if (is_whole && is_first_store) {
        found->second = make_var(access.memory->name, access.type);
        assigned.push_back(access.memory);
        visible_.insert(access.memory);
      } else if (!is_whole || access.is_write || !visible_.contains(access.memory)) {
        variables.erase(found);
      }
    });
  }

  /// The scalars whose store has been passed, in a block that is still open.
  std::unordered_set<Memory> visible_;
};

}  // namespace

Function bind_single_assignments(Function function) {
  return map_kernels(std::move(function), [](Kernel kernel, Location) {
    if (!touches(kernel.body, Scope::Local)) return kernel;
    const auto variables = Finder(kernel.body).variables;
    if (variables.empty()) return kernel;
    const auto read_variable = [&](const Expr& part) {
      const auto found = variables.find(part->memory);
      return found != variables.end() ? ref(found->second) : part;
    };
    const Block body = map_exprs(kernel.body, [&](const Expr& expr) {
      return expr->contents.scopes.contains(Scope::Local) ? rewrite(expr, read_variable) : expr;
    });
    kernel.body = rewrite(body, [&](const Stmt& stmt, Block& out) {
      const auto* assignment = stmt->as<Store>();
      if (assignment != nullptr && variables.contains(assignment->memory))
        return out.push_back(make_stmt(Let{variables.at(assignment->memory), assignment->value}, stmt->location));
      if (stmt->as<Alloc>() == nullptr || !variables.contains(stmt->as<Alloc>()->memory)) out.push_back(stmt);
    });
    return kernel;
  });
}

}  // namespace tir2cl::codegen
