#include "frontend/script/context.h"

#include <fmt/core.h>

#include "frontend/limits.h"
#include "frontend/script/suggest.h"
#include "frontend/syntax/layout.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::frontend {

const Value* Names::find(std::string_view name) const {
  const auto found = latest_.find(name);
  return found == latest_.end() || found->second == kNone ? nullptr : &bindings_[found->second].value;
}

bool Names::is_outer(std::string_view name) const { return latest_.at(name) < marks_.back(); }

void Names::bind(std::string_view name, Value value) {
  size_t& latest = latest_.try_emplace(name, kNone).first->second;
  bindings_.push_back({std::move(value), &latest, latest});
  latest = bindings_.size() - 1;
}

void Names::leave() {
  for (; bindings_.size() > marks_.back(); bindings_.pop_back()) *bindings_.back().latest = bindings_.back().hidden;
  marks_.pop_back();
}

ProgramError Names::unknown(const Node& name) const {
  if (latest_.contains(name.text)) {
    return {name.location, fmt::format("`{}` is out of scope here", name.text),
            "a name lasts to the end of the block that defines it"};
  }
  std::vector<std::string_view> known;
  for (const auto& [other, place] : latest_) {
    if (place != kNone) known.push_back(other);
  }
  return {name.location, fmt::format("`{}` is not defined", name.text), suggest(name.text, known)};
}

Context::Context(const Script& script, const Unit& entry, ir::Diagnostics& diagnostics)
    : script(script), diagnostics(diagnostics), unit(&entry), frames_(1) {}

void Context::emit(ir::StmtNode::Form form) { frames_.back().body.push_back(ir::make_stmt(std::move(form), location)); }

void Context::emit(const ir::Block& block) { ir::append(frames_.back().body, block); }

Expr Context::emit_let(const ir::Var& var, const Expr& value) {
  emit(ir::Let{var, value});
  lets[var] = value;
  if (here.kernel != nullptr) here.kernel->variables.insert(var);
  return ir::ref(var);
}

Expr Context::snapshot(const std::string& name, const Expr& value) {
  return value->reads_memory ? emit_let(ir::make_var(name, value->type), value) : value;
}

void Context::open(std::function<void(ir::Block)> close) {
  if (frames_.size() > 2 * kMaxBlockDepth) {
    throw ProgramError(location, fmt::format("scopes are nested too deeply: the limit is {}", 2 * kMaxBlockDepth));
  }
  frames_.push_back({{}, std::move(close), location});
}

void Context::scope(const std::function<void()>& work) {
  const Override surroundings(here, here);
  const Override place(location, location);
  const size_t mark = frames_.size();
  names.enter();
  attempt(work);
  names.leave();
  while (frames_.size() > mark) {
    Frame frame = std::move(frames_.back());
    frames_.pop_back();
    location = frame.location;
    attempt([&] { frame.close(std::move(frame.body)); });
  }
}

ir::Block Context::collect(const std::function<void()>& work) {
  ir::Block result;
  scope([&] {
    open([&](ir::Block body) { result = std::move(body); });
    work();
  });
  return result;
}

bool Context::attempt(const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (ProgramError& error) {
    if (error.diagnostic.location.line == 0) error.diagnostic.location = location;
    if (!has_given_up()) diagnostics.push_back(std::move(error.diagnostic));
    ++errors_;
  } catch (const AlreadyReported&) {
    errors_ = std::max<size_t>(errors_, 1);
  }
  return false;
}

bool Context::has_given_up() const { return errors_ >= kMaxErrorsPerFunction; }

Expr Context::declare_variable(std::string_view name, Type type) {
  const ir::Var var = ir::make_var(std::string(name), type);
  declared[var] = Unbound;
  return ir::ref(var);
}

bool Context::is_unbound(const ir::Var& var) const {
  const auto found = declared.find(var);
  return found != declared.end() && found->second == Unbound;
}

ir::Var Context::unbound_variable(std::string_view name) const {
  const Value* value = names.find(name);
  if (value == nullptr || value->as<Expr>() == nullptr) return nullptr;
  const ir::Var& var = (*value->as<Expr>())->var;
  return is_unbound(var) ? var : nullptr;
}

std::unordered_set<ir::Var> Context::dependencies(const Exprs& exprs) const {
  std::unordered_set<ir::Var> found;
  for (Exprs pending = exprs; !pending.empty();) {
    const Expr next = std::move(pending.back());
    pending.pop_back();
    ir::visit(next, [&](const Expr& part) {
      if (!part->var || !found.insert(part->var).second) return;
      if (const auto let = lets.find(part->var); let != lets.end()) pending.push_back(let->second);
    });
  }
  return found;
}

const Node& Context::parse(std::string text, Location at) {
  return parse_expression(texts_.emplace_back(std::move(text)), at, arena_);
}

}  // namespace tir2cl::frontend
