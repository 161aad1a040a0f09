// Reads shared memory once where a run of statements needs the same element several times, with no store to that memory
// in between. A driver would find that too, but takes long over the hundreds of reads of an unrolled tile.
//
// Before:
//   total[0] = S[t] * S[t]
//   S[t] = total[0]
//   total[0] = total[0] + S[t]
// After:
//   S_value: T.float32 = S[t]
//   total[0] = S_value * S_value
//   S[t] = total[0]
//   total[0] = total[0] + S[t]

#include <span>

#include "codegen/finish/passes.h"
#include "ir/build.h"
#include "ir/fold.h"
#include "ir/walk.h"

namespace tir2cl::codegen {
namespace {

using namespace ir;

/// Whether the statement only computes in registers, so that shared memory is the same before and after it.
bool keeps_shared_memory(const Stmt& stmt) {
  if (const auto* store = stmt->as<Store>()) return store->memory->scope == Scope::Local;
  return stmt->as<Let>() != nullptr && stmt->as<Let>()->value->op != Op::Atomic;
}

/// Maps each read of shared memory that always happens, and whose place depends on no memory.
Expr map_reads(const Expr& expr, const ExprMap& function) {
  if (!expr->contents.scopes.contains(Scope::Shared) || is_lazy(expr->op)) return expr;
  if (expr->op == Op::Load && !expr->args[0]->reads_memory) return function(expr);
  return map_args(expr, [&](const Expr& arg) { return map_reads(arg, function); });
}

void append_run(std::span<const Stmt> run, Block& out) {
  struct Read {
    int uses = 0;
    Expr name;
  };
  std::unordered_map<Expr, Read, ExprHash, ExprEqual> reads;
  const ExprMap count = [&](const Expr& load) {
    ++reads[load].uses;
    return load;
  };
  for (const Stmt& stmt : run) for_each_expr(stmt, [&](const Expr& expr) { map_reads(expr, count); });
  for (const Stmt& stmt : run) {
    const ExprMap by_name = [&](const Expr& load) {
      Read& read = reads.at(load);
      if (read.uses > 1 && !read.name) read.name = hold(load->memory->name + "_value", load, stmt->location, out);
      return read.name ? read.name : load;
    };
    const Stmt rewritten = map_parts(
        stmt, [&](const Expr& expr) { return map_reads(expr, by_name); }, nullptr);
    out.push_back(rewritten);
  }
}

Block reuse_in(const Block& block) {
  if (!touches(block, Scope::Shared)) return block;
  Block out;
  for (auto first = block.begin(); first != block.end();) {
    const auto end = std::find_if_not(first, block.end(), keeps_shared_memory);
    append_run({first, end}, out);
    first = end;
    if (first != block.end()) out.push_back(map_parts(*first++, nullptr, reuse_in));
  }
  return out;
}

}  // namespace

Function reuse_shared_reads(Function function) {
  function.body = reuse_in(function.body);
  return function;
}

}  // namespace tir2cl::codegen
