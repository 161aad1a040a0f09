// Runs a kernel once, symbolically: every thread index, loop variable and lane is a counter, and every value a formula
// of the tensors as they were before the launch. Stores are recorded in a History, which gives later loads their
// values.

#include "graph/raise/kernel.h"

#include <algorithm>

#include "graph/raise/loop_bounds.h"
#include "graph/raise/outputs.h"
#include "graph/raise/updates.h"
#include "graph/symbolic/reductions.h"
#include "graph/symbolic/reroll.h"
#include "graph/symbolic/stages.h"
#include "ir/build.h"
#include "ir/walk.h"

namespace tir2cl::graph::symbolic {
namespace {

using ir::Expr;
using ir::Op;
using Node = FormulaNode;

constexpr const char* kStrays = "an index into local or shared memory may reach into another row";

bool is_constant_index(const Expr& expr) { return expr->op == Op::Const; }

class Executor : public Translator {
 public:
  Executor(const ir::Kernel& kernel, const Host& host)
      : Translator(host),
        kernel_(kernel),
        together_(bind_axes()),
        history_(together_, ir::written_memories(kernel.body)),
        context_(Context().inside(together_)),
        selections_(kernel.body) {}

  std::vector<Stage> run(ir::Location location) {
    if (kernel_.hand_threaded && ir::touches(kernel_.body, ir::Scope::Shared))
      throw Refusal{"it orders its shared memory by hand"};
    execute(kernel_.body);
    Definitions definitions;
    for (const ir::Memory& tensor : outputs_)
      std::ranges::move(final_contents(tensor, history_), std::back_inserter(definitions));
    return to_stages(definitions, location, *this);
  }

 private:
  /// A let whose value would accumulate into an element if it were stored there now.
  struct PendingUpdate {
    Expr element;
    uint64_t version = 0;
    Formula accumulation;
  };

  Atoms bind_axes() {
    Atoms counters;
    for (const auto& axis : kernel_.axes) {
      const auto extent = to_index(axis.extent, {});
      if (!extent) throw Refusal{"the size of its launch is not index arithmetic"};
      if (*extent != 1) counters.push_back(make_counter(*extent));
      if (*extent != 1) tags_[counters.back()] = axis.tag;
      bind(axis.var, number(*extent != 1 ? Index::of(counters.back()) : 0, axis.var->type));
      require_index_type(axis.var);
    }
    return counters;
  }

  static void require_index_type(const ir::Var& var) {
    if (var->type != ir::kInt32 && var->type != ir::kInt64)
      throw Refusal{"it counts in a type other than int32 and int64"};
  }

  /// The counter that all vectors of this length use for their lanes, or null for a scalar.
  Atom lane_counter(ir::Type type) {
    Atom& counter = lanes_[type.lanes];
    if (counter == nullptr && type.is_vector()) counter = make_counter(type.lanes);
    return counter;
  }

  Index lane_of(ir::Type type) { return type.is_vector() ? Index::of(lane_counter(type)) : 0; }
  Formula value_of(const Expr& expr) { return translate(expr, lane_of(expr->type), context_); }

  /// A flat index with a symbolic stride hides which work-item wrote an element, since the stride may be small.
  bool keeps_axes(const ir::Memory& memory) const override {
    const ir::Exprs& shape = memory->shape;
    return !history_.is_tensor(memory) && shape.size() > 1 &&
           !std::all_of(shape.begin() + 1, shape.end(), is_constant_index);
  }

  Formula read(Formula load, const Context& context) override {
    const ir::Memory& memory = load->origin->memory;
    if (history_.is_tensor(memory) && !history_.is_written(memory)) return load;
    const auto element = as_element(memory, load->args);
    if (!element) return unknown(load->type, "it reads memory back at places that depend on data");
    const Formula inside = context.simplify(is_inside(memory, load->type, *element));
    Formula value = history_.read(load, *element, is_true(inside) ? context : context.assuming(inside));
    if (memory->scope == ir::Scope::Shared && memory != growing_tree_) value = roll_tree(value);
    // A tensor's own load gives zero outside already.
    if (value->kind == Node::Provided && value->args[0] == load) return value;
    return choose(inside, value, keeps_axes(memory) ? unknown(load->type, kStrays) : leaf(ir::constant(load->type, 0)));
  }

  Formula pick(const Index& position, const Formulas& options) override {
    std::vector<Guarded> copies;
    for (const Formula& option : options) copies.push_back({truth(true), {option}});
    const auto rolled = reroll(copies);
    if (!rolled) return Translator::pick(position, options);
    Substitution digits;
    Index rest = position;
    for (size_t k = rolled->digits.size(); k-- > 0;) {
      const Index& radix = extent_of(rolled->digits[k]);
      const Index high = floor_div(rest, radix);
      digits.set(rolled->digits[k], rest - high * radix);
      rest = high;
    }
    return substitute(rolled->body.parts[0], digits);
  }

  /// The counters that advance together and share one copy of `memory`.
  Atoms sharers(const ir::Memory& memory) const {
    if (history_.is_tensor(memory)) return together_;
    const auto owners = owner_counts_.find(memory);
    const bool is_shared = memory->scope == ir::Scope::Shared;
    const size_t first = is_shared ? 0 : owners != owner_counts_.end() ? owners->second : tags_.size();
    Atoms counters(together_.begin() + static_cast<ptrdiff_t>(first), together_.end());
    std::erase_if(counters, [&](Atom counter) { return tags_.contains(counter) && !tags_.at(counter).is_item; });
    return counters;
  }

  Indices place_of(const ir::Memory& memory, const ir::Exprs& indices) {
    auto place = as_element(memory, translate_indices(memory, indices, lane_of(indices.back()->type), context_));
    if (!place) throw Refusal{"it stores to places that depend on data, or on arithmetic that may wrap"};
    if (keeps_axes(memory) && !context_.proves(is_inside(memory, memory->type, *place))) throw Refusal{kStrays};
    return std::move(*place);
  }

  void record(const ir::Memory& memory, const ir::Exprs& indices, Formula value, bool accumulates) {
    Write write{sharers(memory), {}, guard_, place_of(memory, indices), std::move(value), accumulates};
    if (const Atom lane = lane_counter(indices.back()->type)) write.counters.push_back(lane);
    if (history_.is_tensor(memory) && std::ranges::count(outputs_, memory) == 0) outputs_.push_back(memory);
    history_.add(memory, std::move(write));
  }

  Formula accumulation(const Update& update) {
    growing_tree_ = update.element->memory;
    const Formula term = value_of(update.term);
    growing_tree_ = nullptr;
    return make({.kind = Node::Reduce, .op = update.op, .type = term->type, .args = {truth(true), term}});
  }

  bool is_same_element(const Expr& load, const ir::Store& store) {
    if (load->memory != store.memory || load->type != store.value->type) return false;
    if (ir::equal(load->args, store.indices)) return true;
    return as_indices(translate_indices(load->memory, load->args, lane_of(load->type), context_)) ==
           place_of(store.memory, store.indices);
  }

  void execute(const ir::Store& store) {
    if (const auto pending = updates_.find(store.value->var); pending != updates_.end()) {
      const auto& [element, version, formula] = pending->second;
      if (version == history_.version(store.memory) && is_same_element(element, store))
        return record(store.memory, store.indices, formula, true);
    }
    const auto update = find_update(store.value, [&](const Expr& load) { return is_same_element(load, store); });
    record(store.memory, store.indices, update ? accumulation(*update) : value_of(store.value), update.has_value());
  }

  void execute(const ir::Let& let) {
    const auto is_stable = [&](const Expr& load) {
      return history_.is_written(load->memory) && std::ranges::none_of(load->args, &ir::ExprNode::reads_memory);
    };
    if (const auto update = let.value->reads_memory ? find_update(let.value, is_stable) : std::nullopt)
      updates_[let.var] = {update->element, history_.version(update->element->memory), accumulation(*update)};
    bind(let.var, value_of(let.value), lane_counter(let.var->type));
  }

  void execute(const ir::Alloc& alloc) {
    if (alloc.memory->scope == ir::Scope::Constant) return;
    owner_counts_[alloc.memory] = together_.size();
    history_.allocate(alloc.memory);
  }

  void execute_if(const Formula& condition, const ir::Block& body) {
    if (is_false(condition) || body.empty()) return;
    const Formula outer_guard = std::exchange(guard_, all_of({guard_, condition}));
    Context outer = std::exchange(context_, context_.assuming(condition));
    execute(body);
    guard_ = outer_guard;
    context_ = std::move(outer);
  }

  void execute(const ir::If& branch) {
    const Formula condition = context_.simplify(value_of(branch.condition));
    execute_if(condition, branch.then_body);
    if (!branch.else_body.empty()) execute_if(negate(condition), branch.else_body);
  }

  void execute(const ir::Reduction& reduction) {
    execute_if(context_.simplify(value_of(ir::is_first_step(reduction))), reduction.init);
    execute(reduction.body);
  }

  void execute(const ir::For& loop) {
    require_index_type(loop.var);
    const LoopBounds bounds(value_of(loop.min), value_of(loop.extent), context_);
    const Index& ceiling = bounds.ceiling();
    if (ceiling.is_constant() && ceiling.constant <= 1) {
      bind(loop.var, number(bounds.first(), loop.var->type));
      return execute_if(context_.simplify(bounds.reaches(0)), loop.body);
    }
    const Atom counter = make_counter(ceiling);
    bind(loop.var, number(bounds.first() + Index::of(counter), loop.var->type));
    const bool is_serial = loop.kind != ir::For::VirtualThread;
    if (is_serial) history_.enter_loop(counter, ir::written_memories(loop.body));
    if (!is_serial) together_.push_back(counter);
    Context outer = std::exchange(context_, context_.inside({counter}));
    execute_if(context_.simplify(bounds.reaches(Index::of(counter))), loop.body);
    context_ = std::move(outer);
    if (is_serial) history_.leave_loop();
    if (!is_serial) together_.pop_back();
  }

  void execute(const ir::AllReduce& reduce) {
    Atoms counters;
    Substitution others;
    for (const ir::Var& thread : reduce.threads) {
      const Formula position = value_of(ir::ref(thread));
      for (const Index::Term& term : position->index.terms) {
        if (uses(guard_, term.atom)) throw Refusal{"only some work-items of a group reach an all-reduce"};
        others.set(term.atom, Index::of(counters.emplace_back(make_counter(extent_of(term.atom)))));
      }
    }
    const Formula condition = context_.simplify(value_of(reduce.condition));
    Formulas terms;
    for (size_t i = 0; i < reduce.values.size(); ++i)
      terms.push_back(
          substitute(choose(condition, value_of(reduce.values[i]), value_of(reduce.identities[i])), others));
    const auto reducer = selections_.share({reduce.left, reduce.right, reduce.combined, reduce.identities});
    const Formulas results = reduction_results(reducer, counters, truth(true), terms);
    for (size_t i = 0; i < results.size(); ++i)
      record(reduce.results[i]->memory, reduce.results[i]->args, results[i], false);
  }

  void execute(const Selection& selection) {
    Node reduction{.kind = Node::Reduce, .args = {truth(true)}, .reducer = selection.reducer};
    for (const Expr& term : selection.terms) reduction.args.push_back(value_of(term));
    for (const Expr& element : selection.elements) {
      reduction.type = element->type;
      record(element->memory, element->args, make(reduction), true);
      ++reduction.component;
    }
  }

  static void execute(const ir::Barrier& /*barrier*/) {}
  static void execute(const ir::Evaluate& /*atomic*/) { throw Refusal{"it uses an atomic"}; }
  static void execute(const ir::While& /*loop*/) { throw Refusal{"it has a `while` loop"}; }
  static void execute(const ir::Jump& /*jump*/) { throw Refusal{"it has a `break`, a `continue` or a `return`"}; }
  static void execute(const ir::Assert& /*assertion*/) { throw Refusal{"it has an assertion"}; }
  static void execute(const ir::Kernel& /*kernel*/) { throw Refusal{"it holds another kernel"}; }

  void execute(const ir::Block& block) {
    for (size_t i = 0; i < block.size(); ++i) {
      const auto selection = selections_.find(std::span(block).subspan(i));
      if (selection) execute(*selection);
      if (selection) i += selection->length - 1;
      if (!selection) std::visit([&](const auto& form) { execute(form); }, block[i]->form);
    }
  }

  const ir::Kernel& kernel_;
  std::unordered_map<Atom, ir::ThreadTag> tags_;
  /// The counters that advance together: the kernel's axes, and then the enclosing virtual threads.
  Atoms together_;
  History history_;
  Context context_;
  /// The enclosing conditions.
  Formula guard_ = truth(true);
  Selections selections_;
  /// How many of `together_` were in scope where a memory was allocated, and so have a local copy each.
  std::unordered_map<ir::Memory, size_t> owner_counts_;
  std::unordered_map<int, Atom> lanes_;
  std::unordered_map<ir::Var, PendingUpdate> updates_;
  std::vector<ir::Memory> outputs_;
  /// The memory that the current statement accumulates into. A tree in it is rolled up only once it is whole.
  ir::Memory growing_tree_;
};

}  // namespace

std::vector<Stage> raise_kernel(const ir::Stmt& launch, const Host& host) {
  return Executor(*launch->as<ir::Kernel>(), host).run(launch->location);
}

}  // namespace tir2cl::graph::symbolic
