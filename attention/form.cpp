#include "attention/form.h"

#include <fmt/core.h>

#include "ir/print/printer.h"
#include "ir/walk.h"

namespace tir2cl::attention {

Attention map_exprs(Attention attention, const std::function<ir::Expr(const ir::Expr&)>& function) {
  Attention& a = attention;
  for (ir::Expr* expr :
       {&a.key.extent, &a.row.extent, &a.query, &a.key_element, &a.value, &a.score, &a.visible, &a.initial_total})
    *expr = function(*expr);
  const auto map_output = [&](graph::Output& output) {
    for (ir::Expr& index : output.indices) index = function(index);
    output.value = function(output.value);
    output.condition = function(output.condition);
  };
  map_output(a.output);
  if (a.log_sum) map_output(*a.log_sum);
  return attention;
}

bool has_allowed_dependences(const Attention& attention, std::vector<ir::Var> others) {
  const Attention& a = attention;
  const ir::Var& row = a.row.var;
  const ir::Var& key = a.key.var;
  others.insert(others.end(), {row, key, a.depth.var, a.column.var, a.product, a.result});
  bool holds = true;
  const auto allow = [&](const ir::Expr& expr, const std::vector<ir::Var>& allowed) {
    for (const ir::Var& var : others) holds &= !uses(expr, var) || std::ranges::count(allowed, var) > 0;
  };
  allow(a.key.extent, {});
  allow(a.query, {row, a.depth.var});
  allow(a.key_element, {key, a.depth.var});
  allow(a.value, {key, a.column.var});
  allow(a.score, {row, key, a.product});
  allow(a.visible, {row, key});
  for (const auto& output : {std::optional(a.output), a.log_sum}) {
    if (!output) continue;
    for (const ir::Expr& index : output->indices) allow(index, {row, a.column.var});
    allow(output->condition, {row, a.column.var});
    allow(output->value, {row, a.column.var, a.result});
  }
  for (const graph::Axis& axis : a.batch) others.push_back(axis.var);
  for (const graph::Axis& axis : a.batch) allow(axis.extent, {});
  allow(a.row.extent, a.is_ragged() ? std::vector{a.batch.at(0).var} : std::vector<ir::Var>());
  return holds;
}

std::string to_string(const Attention& attention) {
  std::string text = "attention:\n";
  const auto line = [&](std::string_view name, const ir::Expr& expr) {
    text += fmt::format("  {} {}\n", name, ir::to_string(expr));
  };
  std::vector<graph::Axis> axes = attention.batch;
  axes.insert(axes.end(), {attention.row, attention.key, attention.depth, attention.column});
  for (const graph::Axis& axis : axes) line(axis.var->name + " below", axis.extent);
  line("query =", attention.query);
  line("key element =", attention.key_element);
  line("value =", attention.value);
  line("score =", attention.score);
  line(fmt::format("score = {} unless", attention.hidden), attention.visible);
  line(fmt::format("total starts as base^{} times", attention.initial_peak), attention.initial_total);
  const auto write = [&](std::string_view what, const graph::Output& output) {
    const ir::Expr element = ir::load(output.tensor, output.indices, output.value->type);
    line(fmt::format("{}: {} =", what, ir::to_string(element)), output.value);
    if (!ir::is_constant(output.condition, 1)) line("  where", output.condition);
  };
  write("output", attention.output);
  if (attention.log_sum) write("log of the total", *attention.log_sum);
  return text;
}

}  // namespace tir2cl::attention
