// Decides which producers are inlined into the stages that read them. Some always are, since that saves a launch and
// adds no work. For the others, the estimator compares the stages with and without the change. Here `fuse` makes an
// activation the epilogue of a product.
//
// Before:
//   stage P(m: 4, n: 8):
//     total = sum(k: 16) of A[m, k] * W[k, n]
//     P[m, n] = total
//   stage B(i: 32):
//     B_flat[i] = T.tanh(P_flat[i])
// After:
//   stage B(m: 4, n: 8):
//     total = sum(k: 16) of A[m, k] * W[k, n]
//     B[m, n] = T.tanh(total)
//
// `fuse_windows` also unrolls a short reduction, such as a pool, so that it can go inside another reduction.
//
// Before:
//   stage P(i: 128):
//     total = sum(k: 2) of A_flat[i * 2 + k]
//     P_flat[i] = total
//   stage B(m: 8, n: 4):
//     total = sum(k: 16) of P[k, m] * W[k, n]
// After:
//   stage B(m: 8, n: 4):
//     total = sum(k: 16) of (A[k, m, 0] + A[k, m, 1]) * W[k, n]
//
// The work goes in rounds. A round takes temporaries that have no stage in common, so its edits can be made and weighed
// in parallel. A temporary that stays is looked at again only after one of its stages has changed.

#include <fmt/core.h>

#include "graph/rewrite/concatenation.h"
#include "graph/rewrite/inline.h"
#include "graph/rewrite/phases.h"
#include "graph/rewrite/stack.h"
#include "graph/rewrite/unroll.h"
#include "graph/walk.h"
#include "ir/build.h"
#include "schedule/choosing.h"
#include "support/parallel.h"

namespace tir2cl::schedule {
namespace {

using graph::Dataflow;
using graph::Edit;
using graph::Stage;
using ir::Expr;

/// Why a producer might be inlined.
enum Reason : uint8_t {
  /// It only copies, or unpacks narrow integers. Such a stage moves forward into its readers, and not back into an
  /// epilogue, where it would make siblings differ.
  Copy,
  /// It is read once, and neither it nor its readers have a reduction.
  ElementWise,
  /// It spreads out its input with zeros, which its one reader, a transposed convolution, can then skip.
  Dilation,
  /// It is read once, and either it or its readers have no reduction. Earlier producers go first, so an activation
  /// becomes the epilogue of the convolution before it, and not a part of the pool after it.
  Epilogue,
  /// It and its readers are set-up, and it is read once.
  SetUp,
  /// The estimator favours it, and neither it nor a reader is a product. So the steps of a norm or a softmax join each
  /// other before a product can take in the last of them.
  Cheaper,
  /// The estimator favours it.
  CheaperInProduct,
  /// The estimator favours it with its short reduction written out.
  CheaperUnrolled,
  kReasons,
};

/// The read of a value that is only that read, with or without padding. Otherwise null.
Expr copied_read(const Expr& value) {
  if (value->op == ir::Op::IfThenElse && !value->args[0]->reads_memory && value->args[2]->op == ir::Op::Const)
    return copied_read(value->args[1]);
  return value->op == ir::Op::Load && std::ranges::none_of(value->args, &ir::ExprNode::reads_memory) ? value : nullptr;
}

size_t divisions_in(const graph::Nodes& nodes) {
  size_t count = 0;
  graph::for_each_stage(nodes, [&](const Stage& stage) { count += graph::count_divisions(stage); });
  return count;
}

/// Whether some stage of the edit has two products. Only the first could keep its operands in shared memory.
bool has_two_products(const Edit& edit) {
  bool found = false;
  for (const auto& change : edit) {
    graph::for_each_stage(change.second, [&](const Stage& stage) {
      found |= std::ranges::count_if(stage.reductions, [&](const auto& each) { return is_product(each, stage); }) > 1;
    });
  }
  return found;
}

class Fuser {
 public:
  Fuser(graph::Graph graph, const Chooser& chooser) : graph_(std::move(graph)), chooser_(chooser) {}

  graph::Graph take() { return std::move(graph_); }

  /// Inlines until nothing is left to try. A reason gets its turn only while the earlier ones have nothing.
  void inline_producers(std::initializer_list<Reason> reasons) {
    for (const Reason* reason = reasons.begin(); reason != reasons.end();)
      reason = inline_some(*reason) ? reasons.begin() : reason + 1;
  }

  void drop_concatenations() {
    for (bool has_changed = true; has_changed;) {
      const Dataflow flow(graph_);
      std::vector<Proposal> proposals;
      for (size_t leaf = 0; leaf < flow.size(); ++leaf) {
        if (std::optional<Edit> edit = graph::concatenate_in_place(flow, leaf)) {
          const Stage& stage = *flow.stage(leaf);
          proposals.push_back(
              {std::move(*edit), stage.location, fmt::format("the pieces of `{}` are written in place", stage.name)});
        }
      }
      has_changed = commit(flow, std::move(proposals));
    }
  }

  void stack_siblings() {
    for (bool has_changed = true; has_changed;) {
      const Dataflow flow(graph_);
      std::vector<Proposal> proposals;
      for (const std::vector<size_t>& siblings : graph::find_siblings(flow)) {
        const Stage& first = *flow.stage(siblings[0]);
        if (std::optional<Edit> edit = graph::stack_siblings(flow, siblings)) {
          proposals.push_back({std::move(*edit), first.location,
                               fmt::format("`{}` and {} more like it are one stage", first.name, siblings.size() - 1)});
        }
      }
      has_changed = commit(flow, cheaper_ones(flow, std::move(proposals), /*wins_ties=*/true));
    }
  }

 private:
  struct Proposal {
    Edit edit;
    ir::Location location;
    std::string note;
  };

  /// Whether the stages that read the temporary have no more points in all than the stage that writes it.
  bool is_read_once(const Dataflow& flow, const ir::Memory& temporary) const {
    const Stage& producer = *flow.stage(flow.uses(temporary).writers[0]);
    double read = 0;
    for (const size_t reader : flow.uses(temporary).readers) {
      const Stage& stage = *flow.stage(reader);
      std::unordered_set<Expr, ir::ExprHash, ir::ExprEqual> seen;
      const auto count_reads = [&](const Expr& expr, double times) {
        visit(expr,
              [&](const Expr& part) { read += part->memory == temporary && seen.insert(part).second ? times : 0; });
      };
      const double outputs = chooser_.points(stage.axes);
      for (const graph::Reduction& reduction : stage.reductions) {
        for (const Expr& term : reduction.terms) count_reads(term, outputs * chooser_.points(reduction.axes));
      }
      for (const graph::Output& output : stage.outputs) count_reads(output.value, outputs);
    }
    const auto writes = std::ranges::count(producer.outputs, temporary, &graph::Output::tensor);
    return read <= chooser_.points(producer.axes) * static_cast<double>(writes);
  }

  /// Whether readers lose nothing by reading what the producer copies. They would lose texels or wide reads if it
  /// changed the kind of memory, or the order of a tensor whose layout is not ours to choose.
  bool is_plain_copy(const Dataflow& flow, const Stage& producer) const {
    const Expr read = producer.outputs.size() == 1 ? copied_read(producer.outputs[0].value) : nullptr;
    if (!read || read->memory->scope != producer.outputs[0].tensor->scope) return false;
    // TVM transposes padded blocks of tokens before a product. Left in place, that would hide the number of rows.
    const auto is_symbolic = [](const graph::Axis& axis) { return !as_int(axis.extent); };
    if (read != producer.outputs[0].value && std::ranges::any_of(producer.axes, is_symbolic)) return true;
    if (producer.axes.empty() || flow.uses(read->memory).allocation ||
        (flow.is_constant(read->memory) && chooser_.context.options.level >= 3))
      return true;
    const std::optional<Workload> workload = analyse(producer, chooser_.sizes());
    return workload && workload->phases[0].operands[0].reads[0].strides.back() <= 1;
  }

  /// Whether the producer turns integers into at least twice as many bytes, as the decoding of quantised weights does.
  bool unpacks(const Dataflow& flow, const ir::Memory& temporary) const {
    const auto bytes_of = [&](const ir::Memory& tensor) {
      return static_cast<double>(chooser_.sizes().evaluate(ir::element_count(tensor))) * tensor->type.bytes();
    };
    double packed = 0;
    double others = 0;
    for (const ir::Memory& input : flow.footprint(flow.uses(temporary).writers[0]).read) {
      double& total = input->type.is_integer() ? packed : others;
      total += bytes_of(input);
    }
    return packed > others && bytes_of(temporary) >= 2 * packed;
  }

  bool applies(Reason reason, const Dataflow& flow, const ir::Memory& temporary) const {
    const auto& [allocation, writers, readers] = flow.uses(temporary);
    const auto is_stage = [&](size_t leaf) { return flow.stage(leaf) != nullptr; };
    const auto reduces = [&](size_t leaf) { return !flow.stage(leaf)->reductions.empty(); };
    const auto is_set_up = [&](size_t leaf) { return flow.is_set_up(leaf); };
    const auto multiplies = [&](size_t leaf) {
      const Stage& stage = *flow.stage(leaf);
      return std::ranges::any_of(stage.reductions, [&](const auto& each) { return graph::is_product(each, stage); });
    };
    if (writers.size() != 1 || !is_stage(writers[0]) || !std::ranges::all_of(readers, is_stage)) return false;
    const Stage& producer = *flow.stage(writers[0]);
    // Work that is done once must not move into a call.
    const bool may_move = !is_set_up(writers[0]) || std::ranges::all_of(readers, is_set_up);
    const bool is_reduced = std::ranges::any_of(readers, reduces);
    switch (reason) {
      case Copy: return !reduces(writers[0]) && (unpacks(flow, temporary) || is_plain_copy(flow, producer));
      case ElementWise: return may_move && !reduces(writers[0]) && !is_reduced && is_read_once(flow, temporary);
      case Dilation:
        return !reduces(writers[0]) && graph::count_divisions(producer) > 0 && readers.size() == 1 &&
               multiplies(readers[0]);
      case Epilogue: return may_move && !(is_reduced && reduces(writers[0])) && is_read_once(flow, temporary);
      case SetUp: return is_set_up(writers[0]) && may_move && is_read_once(flow, temporary);
      case Cheaper:
      case CheaperInProduct:
        return !is_set_up(writers[0]) &&
               (multiplies(writers[0]) || std::ranges::any_of(readers, multiplies)) == (reason == CheaperInProduct);
      default:
        return !is_set_up(writers[0]) && readers.size() == 1 && reduces(readers[0]) &&
               graph::unroll_reductions(producer).has_value();
    }
  }

  /// A copy that leaves its readers with divisions, as a reshape may, is not free after all.
  bool is_still_free(const Dataflow& flow, const ir::Memory& temporary, const Edit& edit) const {
    return is_read_once(flow, temporary) || unpacks(flow, temporary) ||
           std::ranges::all_of(flow.uses(temporary).readers, [&](size_t reader) {
             return divisions_in(edit.at(reader)) <= graph::count_divisions(*flow.stage(reader));
           });
  }

  /// One round. It says whether it found anything to try.
  bool inline_some(Reason reason) {
    const Dataflow flow(graph_);
    std::vector<ir::Memory> chosen;
    std::vector<bool> is_taken(flow.size());
    std::vector<ir::Memory> temporaries = flow.temporaries();
    std::ranges::stable_sort(
        temporaries, {}, [&](const ir::Memory& each) -> auto& { return flow.uses(each).writers; });
    for (const ir::Memory& temporary : temporaries) {
      if (settled_[reason].contains(temporary)) continue;
      std::vector<size_t> users = flow.uses(temporary).readers;
      std::ranges::copy(flow.uses(temporary).writers, std::back_inserter(users));
      if (std::ranges::any_of(users, [&](size_t leaf) { return is_taken[leaf]; })) continue;
      settled_[reason].insert(temporary);
      if (!applies(reason, flow, temporary)) continue;
      for (const size_t leaf : users) is_taken[leaf] = true;
      chosen.push_back(temporary);
    }
    if (chosen.empty()) return false;
    std::vector<Proposal> proposals(chosen.size());
    parallel_for(chosen.size(), [&](size_t i) {
      std::optional<Edit> edit = graph::inline_producer(flow, chosen[i], reason == CheaperUnrolled);
      if (!edit || (reason == Copy && !is_still_free(flow, chosen[i], *edit))) return;
      if (reason == CheaperInProduct && has_two_products(*edit)) return;
      if (reason == Dilation) {
        graph::Nodes& reader = edit->at(flow.uses(chosen[i]).readers[0]);
        const auto phases =
            reader.size() == 1 ? graph::split_into_phases(std::get<Stage>(reader[0]), flow) : std::nullopt;
        if (!phases) return;
        reader = {*phases};
      }
      proposals[i] = {std::move(*edit), chosen[i]->location,
                      fmt::format("`{}` is computed where it is read", chosen[i]->name)};
    });
    std::erase_if(proposals, [](const Proposal& proposal) { return proposal.edit.empty(); });
    // A product that takes in more work may lose by it later, when its weights and its algorithm are chosen.
    if (reason >= Cheaper) proposals = cheaper_ones(flow, std::move(proposals), reason != CheaperInProduct);
    commit(flow, std::move(proposals));
    return true;
  }

  /// The proposals whose stages are quicker than those that they replace, or with `wins_ties` not clearly slower.
  std::vector<Proposal> cheaper_ones(const Dataflow& flow, std::vector<Proposal> proposals, bool wins_ties) const {
    std::vector<Choice> choices;
    for (const Proposal& proposal : proposals) {
      graph::Nodes before, after;
      for (const auto& [leaf, nodes] : proposal.edit) {
        if (flow.stage(leaf) != nullptr) before.emplace_back(*flow.stage(leaf));
        after.insert(after.end(), nodes.begin(), nodes.end());
      }
      choices.push_back({flow.stages_of_a_call(before), flow.stages_of_a_call(after)});
    }
    const std::vector<std::vector<double>> times = chooser_.estimator.microseconds(choices);
    const double favour = wins_ties ? chooser_.estimator.doubt() : 1;
    std::vector<Proposal> cheaper;
    for (size_t i = 0; i < proposals.size(); ++i) {
      if (times[i][1] <= favour * times[i][0]) cheaper.push_back(std::move(proposals[i]));
    }
    return cheaper;
  }

  /// Makes the edits that have no leaf in common with an earlier one, and says whether there was any.
  bool commit(const Dataflow& flow, std::vector<Proposal> proposals) {
    Edit all;
    for (Proposal& proposal : proposals) {
      if (std::ranges::any_of(proposal.edit, [&](const auto& change) { return all.contains(change.first); })) continue;
      chooser_.context.explain(proposal.location, proposal.note);
      all.merge(proposal.edit);
    }
    for (const auto& change : all) {
      for (const ir::Memory& tensor : flow.footprint(change.first).all) {
        for (auto& settled : settled_) settled.erase(tensor);
      }
    }
    if (all.empty()) return false;
    graph_ = graph::apply(std::move(graph_), std::move(all));
    return true;
  }

  graph::Graph graph_;
  const Chooser& chooser_;
  /// For each reason, the temporaries that were looked at since their stages last changed.
  std::array<std::unordered_set<ir::Memory>, kReasons> settled_;
};

}  // namespace

graph::Graph fuse(graph::Graph graph, const Chooser& chooser) {
  Fuser fuser(std::move(graph), chooser);
  // Before a concatenation is inlined into whatever reads it.
  fuser.drop_concatenations();
  fuser.inline_producers({Copy, ElementWise, Dilation, Epilogue});
  // After the epilogues, which siblings must have in common.
  if (chooser.context.options.level >= 3) fuser.stack_siblings();
  fuser.inline_producers({Copy, ElementWise, Epilogue, Cheaper, CheaperInProduct});
  return fuser.take();
}

graph::Graph fuse_windows(graph::Graph graph, const Chooser& chooser) {
  Fuser fuser(std::move(graph), chooser);
  fuser.inline_producers({SetUp, CheaperUnrolled});
  return fuser.take();
}

}  // namespace tir2cl::schedule
