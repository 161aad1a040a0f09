#include "graph/print.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "graph/walk.h"
#include "ir/build.h"
#include "ir/print/expr_printer.h"
#include "ir/print/printer.h"
#include "ir/scopes.h"

namespace tir2cl::graph {
namespace {

using ir::Expr;
using ir::Op;

std::string_view name_of(Op op) {
  switch (op) {
    case Op::Add: return "sum";
    case Op::Mul: return "product";
    case Op::Min: return "min";
    case Op::Max: return "max";
    case Op::And: return "all";
    case Op::Or: return "any";
    default: return {};
  }
}

std::string_view name_of(const ir::MemoryNode& tensor) {
  switch (tensor.scope) {
    case ir::Scope::Shared: return "shared";
    case ir::Scope::Local: return "local";
    case ir::Scope::Constant: return "constant";
    case ir::Scope::Texture: return "texture";
    default: return "global";
  }
}

class Printer {
 public:
  /// With `is_anonymous`, variables and tensors are numbered in order of appearance.
  explicit Printer(bool is_anonymous) : is_anonymous_(is_anonymous) {}

  std::string take() { return std::move(out_); }

  void declare(std::string_view role, const ir::Memory& tensor) {
    const std::string name = this->name(tensor);
    const ir::Image& image = tensor->image;
    std::string details(name_of(*tensor));
    if (tensor->scope == ir::Scope::Texture) {
      details += fmt::format(" {}of ({}) x {}", image.is_array ? "array " : "",
                             list({image.width, image.height, image.layers}), image.lanes);
    }
    if (!tensor->values.empty()) details += fmt::format(" = ({})", list(tensor->values));
    line(fmt::format("{} {}: {}[{}] {}", role, name, ir::to_string(tensor->type), list(tensor->shape), details));
  }

  void stage(const Stage& stage) {
    const size_t scope = exprs_.enter_scope();
    line(fmt::format("stage {}({}):", is_anonymous_ ? "" : stage.name, axes(stage.axes)));
    ++depth_;
    for (const Reduction& each : stage.reductions) reduction(each);
    for (const Output& output : stage.outputs) {
      const std::string element = text(ir::load(output.tensor, output.indices, output.value->type));
      const std::string value = text(output.value);
      line(fmt::format("{} = {}{}", element, value, condition(output.condition)));
    }
    --depth_;
    exprs_.leave_scope(scope);
  }

  void graph(const Graph& graph) {
    line(fmt::format("graph {}:", graph.signature.name));
    ++depth_;
    for (const ir::Var& size : graph.signature.sizes) line("size " + text(ir::ref(size)));
    for (const ir::Parameter& parameter : graph.signature.parameters) {
      if (const auto* tensor = std::get_if<ir::Memory>(&parameter)) declare("parameter", *tensor);
      if (const auto* var = std::get_if<ir::Var>(&parameter))
        line(fmt::format("parameter {}: {}", text(ir::ref(*var)), ir::to_string((*var)->type)));
    }
    --depth_;
    nodes(graph.nodes);
  }

  /// One line that gives the type of each variable that was numbered.
  void variable_types() { line(fmt::format("types {}", fmt::join(types_, " "))); }

 private:
  void line(std::string_view text) { out_ += fmt::format("{:{}}{}\n", "", 2 * depth_, text); }

  /// A texture is shown as a buffer whose axes are x, y, layer and channel.
  ir::Memory shown(const ir::Memory& tensor) {
    if (tensor->scope != ir::Scope::Texture) return tensor;
    ir::Memory& buffer = textures_[tensor];
    if (!buffer) buffer = ir::with_scope(tensor, ir::Scope::Global);
    return buffer;
  }

  std::string name(const ir::Memory& tensor) { return exprs_.name(shown(tensor), is_anonymous_ ? "t" : ""); }

  std::string text(const Expr& original) {
    const Expr expr = ir::rewrite(original, [&](const Expr& part) {
      return part->op == Op::Load ? ir::load(shown(part->memory), part->args, part->type) : part;
    });
    if (!is_anonymous_) return exprs_.text(expr);
    ir::visit(expr, [&](const Expr& part) {
      if (!part->var || numbered_.contains(part->var)) return;
      numbered_[part->var] = ir::ref(ir::make_var(fmt::format("v{}", types_.size()), part->type));
      types_.push_back(ir::to_string(part->type));
    });
    return exprs_.text(ir::substitute(expr, numbered_));
  }

  std::string list(const ir::Exprs& exprs) {
    std::vector<std::string> texts;
    for (const Expr& expr : exprs) texts.push_back(text(expr));
    return fmt::to_string(fmt::join(texts, ", "));
  }

  std::string names(const std::vector<ir::Var>& vars) {
    ir::Exprs refs;
    for (const ir::Var& var : vars) refs.push_back(ir::ref(var));
    return list(refs);
  }

  std::string axes(const std::vector<Axis>& all) {
    std::vector<std::string> texts;
    for (const Axis& axis : all) {
      const std::string extent = text(axis.extent);
      texts.push_back(fmt::format("{}: {}", text(ir::ref(axis.var)), extent));
    }
    return fmt::to_string(fmt::join(texts, ", "));
  }

  std::string condition(const Expr& expr) { return ir::is_constant(expr, 1) ? "" : " where " + text(expr); }

  void reduction(const Reduction& reduction) {
    const Reducer& reducer = reduction.reducer;
    const std::string_view kind = name_of(operator_of(reducer).value_or(Op::Const));
    const std::string results = names(reduction.results);
    const std::string domain = axes(reduction.axes);
    const std::string terms = list(reduction.terms);
    line(fmt::format("{} = {}({}) of {}{}", results, kind.empty() ? "reduce" : kind, domain, terms,
                     condition(reduction.condition)));
    if (!kind.empty()) return;
    const std::string left = names(reducer.left);
    const std::string right = names(reducer.right);
    line(fmt::format("  by ({}), ({}) -> ({})", left, right, list(reducer.combined)));
    line(fmt::format("  from ({})", list(reducer.identities)));
  }

  void opaque(const Opaque& node) {
    if (const auto* alloc = node.stmt->as<ir::Alloc>()) return declare("temporary", alloc->memory);
    if (const auto* let = node.stmt->as<ir::Let>())
      return line(fmt::format("let {} = {}", text(ir::ref(let->var)), text(let->value)));
    if (const auto* assertion = node.stmt->as<ir::Assert>()) return line("assert " + text(assertion->condition));
    if (node.stmt->as<ir::Jump>() != nullptr) return line("return");
    const ir::Footprint used = ir::footprint({node.stmt});
    std::vector<std::string> read, written;
    for (const ir::Memory& memory : used.all) {
      if (is_on_chip(memory)) continue;
      if (used.read.contains(memory)) read.push_back(name(memory));
      if (used.written.contains(memory)) written.push_back(name(memory));
    }
    line(fmt::format("opaque ({}) -> ({}){}{}", fmt::join(read, ", "), fmt::join(written, ", "),
                     node.reason.empty() ? "" : ", since ", node.reason));
  }

  void nodes(const Nodes& all) {
    ++depth_;
    for (const Node& node : all) {
      if (const auto* computed = std::get_if<Stage>(&node)) stage(*computed);
      if (const auto* kept = std::get_if<Opaque>(&node)) opaque(*kept);
      if (const auto* branch = std::get_if<Branch>(&node)) {
        line(fmt::format("if {}:", text(branch->condition)));
        nodes(branch->then_nodes);
        if (!branch->else_nodes.empty()) line("else:");
        nodes(branch->else_nodes);
      }
    }
    --depth_;
  }

  bool is_anonymous_;
  ir::ExprPrinter exprs_;
  std::unordered_map<ir::Memory, ir::Memory> textures_;
  ir::Bindings numbered_;
  std::vector<std::string> types_;
  std::string out_;
  int depth_ = 0;
};

}  // namespace

std::string to_string(const Stage& stage) {
  Printer printer(/*is_anonymous=*/false);
  printer.stage(stage);
  return printer.take();
}

std::string to_string(const Graph& graph) {
  Printer printer(/*is_anonymous=*/false);
  printer.graph(graph);
  return printer.take();
}

std::string canonical_text(const Stage& stage) {
  Printer printer(/*is_anonymous=*/true);
  for (const ir::Memory& tensor : footprint(stage).all) printer.declare("tensor", tensor);
  printer.stage(stage);
  printer.variable_types();
  std::string text = printer.take();
  for (const auto& [name, value] : stage.typical_sizes) text += fmt::format("typically {}\n", value);
  return text;
}

}  // namespace tir2cl::graph
