#include <fmt/core.h>

#include <algorithm>

#include "driver/check/report.h"
#include "ir/layer.h"
#include "runtime/text.h"

namespace tir2cl::driver {
namespace {

/// What to call the two values of an element.
struct Labels {
  std::string_view expected;
  std::string_view actual;
};

std::string describe(const verify::ParamComparison& comparison, Labels labels) {
  const std::string subject =
      fmt::format("  `{}`{}", comparison.name, comparison.from_small_integers ? ", on small-integer inputs" : "");
  if (comparison.unequal == 0) return fmt::format("{}: all {} elements are identical\n", subject, comparison.elements);
  const std::string tolerance =
      fmt::format("rtol {:.2g}, atol {:.2g}", comparison.tolerance.rtol, comparison.tolerance.atol);
  const std::string worst =
      fmt::format("    the worst is {}{}: {} {}, {} {}\n", comparison.name, comparison.index, labels.expected,
                  to_string(comparison.expected), labels.actual, to_string(comparison.actual));
  if (comparison.passed()) {
    return fmt::format("{}: {} of {} elements differ within rounding ({})\n{}", subject, comparison.unequal,
                       comparison.elements, tolerance, worst);
  }
  return fmt::format("{}: {} of {} elements differ ({})\n{}", subject, comparison.wrong, comparison.elements, tolerance,
                     worst);
}

/// Where some failed, only those.
std::string describe(const verify::Comparisons& comparisons, Labels labels) {
  std::string text;
  for (const verify::ParamComparison& comparison : comparisons) {
    if (all_passed(comparisons) || !comparison.passed()) text += describe(comparison, labels);
  }
  return text;
}

std::string describe_choice(const verify::ChosenSizes& sizes) {
  return sizes.empty() ? "" : fmt::format("  with {}; choose with --size\n", verify::describe(sizes));
}

std::string quoted(const std::vector<std::string>& names) {
  return runtime::join(names, ", ", [](const std::string& name) { return fmt::format("`{}`", name); });
}

std::string describe(const std::optional<verify::NeededInputs>& needed) {
  if (!needed) return {};
  const std::string help = fmt::format("  give {} with --in, or in an argument file\n", quoted(needed->names));
  return fmt::format("  {}\n{}", needed->reason, needed->names.empty() ? "" : help);
}

std::string describe_sizes_of(const verify::Proof& proof) {
  constexpr size_t kShown = 8;
  if (proof.sizes.empty()) return {};
  const std::span shown(proof.sizes.data(), std::min(proof.sizes.size(), kShown));
  const auto values = [](const verify::ChosenSizes& sizes) {
    const std::string text = runtime::join(sizes, ", ", [](const auto& size) { return std::to_string(size.second); });
    return sizes.size() == 1 ? text : "(" + text + ")";
  };
  const std::string names = runtime::join(shown[0], ", ", [](const auto& size) { return size.first; });
  return fmt::format(", at {} = {}{}", shown[0].size() == 1 ? names : "(" + names + ")",
                     runtime::join(shown, ", ", values),
                     proof.sizes.size() > kShown ? fmt::format(" and {} more", proof.sizes.size() - kShown) : "");
}

std::string describe_proof(const DiffResult& result) {
  const verify::Proof& proof = result.proof;
  if (!result.agrees()) {
    if (proof.status == verify::Proof::Differs) return fmt::format("  the formulas differ in {}\n", proof.detail);
    const bool is_rounding = proof.status == verify::Proof::Proved && result.verdict == DiffResult::Different;
    return is_rounding ? "  the formulas are the same, so one side loses much accuracy, or the device is wrong\n" : "";
  }
  if (proof.status == verify::Proof::Proved)
    return fmt::format("  proved: the same formula for all data{}\n", describe_sizes_of(proof));
  const std::string reason =
      proof.status == verify::Proof::NotTried  ? "the exact test needs TIR on both sides"
      : proof.status == verify::Proof::Differs ? "the formulas differ in " + proof.detail
      : proof.status == verify::Proof::Partial
          ? fmt::format("the formulas are the same only for the values tried for {}, which steer loops or stores",
                        quoted(proof.fixed))
          : proof.detail;
  return fmt::format("  not proved: {}\n  none of the {} inputs tried shows a difference beyond rounding\n", reason,
                     result.inputs_tried);
}

/// Short tensors are listed. Of one that has the size of the worst output, the element at the same place is shown.
std::string describe(const std::optional<verify::Witness>& witness) {
  constexpr size_t kListed = 8;
  if (!witness) return {};
  const verify::NamedArguments& arguments = witness->arguments;
  const verify::Comparisons& comparisons = witness->ruling.comparisons;
  const auto worst = std::ranges::find(comparisons, false, &verify::Comparison::passed);
  std::string text = fmt::format("  the input that shows it{}:\n",
                                 arguments.sizes.empty() ? "" : ", with " + verify::describe(arguments.sizes));
  for (size_t i = 0; i < arguments.inputs.size(); ++i) {
    const auto& [name, tensor] = arguments.inputs[i];
    std::string values = witness->descriptions[i].empty() ? "seeded random values" : witness->descriptions[i];
    if (tensor.size() <= kListed) {
      values.clear();
      for (size_t at = 0; at < tensor.size(); ++at) values += (at == 0 ? "" : ", ") + to_string(tensor.get(at));
    } else if (worst != comparisons.end() && worst->elements == tensor.size() && !values.ends_with("everywhere")) {
      values += fmt::format("; {}{} = {}", name,
                            ir::interpreter::describe_index(tensor.shape, static_cast<int64_t>(worst->worst)),
                            to_string(tensor.get(worst->worst)));
    }
    text += fmt::format("    `{}`: {}\n", name, values);
  }
  return text;
}

std::string half_caveat(bool is_emulated) { return is_emulated ? fmt::format("  {}\n", kEmulatedHalfCaveat) : ""; }

std::string describe_rate(double rate) { return rate > 0 ? fmt::format("{:.1f}", rate) : "-"; }

/// The first column is aligned to the left, and the others to the right.
std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    text += fmt::format("  {:<{}}", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text;
}

/// As in "`lv3`, a call of `softmax`".
std::string describe_layer(const std::string& layer) {
  return fmt::format("`{}`, a call of `{}`", ir::variable_of_layer(layer), ir::function_of_layer(layer));
}

/// `file` is where the lines are, if they are of use.
std::string describe(const WrongLayer& wrong, const verify::Comparisons& outputs, const std::string& file,
                     Labels labels) {
  constexpr size_t kListed = 4;
  if (wrong.layer.empty()) return {};
  std::string text = fmt::format("  the first layer to go wrong is {}{}{}\n", describe_layer(wrong.layer),
                                 wrong.line == 0 || file.empty() ? "" : fmt::format(", from {}:{}", file, wrong.line),
                                 wrong.kernel.empty() ? "" : fmt::format(", in the kernel `{}`", wrong.kernel));
  if (!wrong.unseen.empty()) {
    const std::span listed = std::span(wrong.unseen).last(std::min(wrong.unseen.size(), kListed));
    text += fmt::format("    or one just before it whose result was fused away: `{}`{}\n",
                        runtime::join(listed, "`, `", ir::variable_of_layer),
                        listed.size() < wrong.unseen.size() ? " and others" : "");
  }
  const auto is_same = [&](const verify::ParamComparison& output) { return output.name == wrong.comparison.name; };
  return std::ranges::any_of(outputs, is_same) ? text : text + describe(wrong.comparison, labels);
}

std::string describe(const std::optional<LayerReport>& report, const verify::Comparisons& outputs,
                     const std::string& file, Labels labels) {
  if (!report) return {};
  std::string text;
  if (report->first_wrong) {
    text = describe(*report->first_wrong, outputs, file, labels);
  } else if (report->layers > 1) {
    text = report->compared == report->layers
               ? fmt::format("  all {} layers agree\n", report->layers)
               : fmt::format("  all layers that can be compared agree ({} of {}; the rest are fused into others)\n",
                             report->compared, report->layers);
  }
  for (const Deviation& output : report->outputs) {
    text += fmt::format("  float16 moves `{}` by {:.2g}% of its root mean square, and one element by {:.2g}\n",
                        output.name, output.relative * 100, output.largest);
  }
  if (report->worst_layer && !report->worst_layer->name.empty()) {
    text += fmt::format("  the layer that float16 moves most is {} by {:.2g}%\n",
                        describe_layer(report->worst_layer->name) + ",", report->worst_layer->relative * 100);
  }
  return text;
}

std::string describe_launches(size_t count) { return fmt::format("{} launch{}", count, count == 1 ? "" : "es"); }

std::string describe_bytes(size_t bytes) {
  const auto count = static_cast<double>(bytes);
  return bytes < 999'500 ? fmt::format("{:.3g} kB", count / 1e3) : fmt::format("{:.3g} MB", count / 1e6);
}

std::string describe(const ModelBench& model, const BenchResult& result) {
  size_t launches = 0;
  for (const KernelBench& kernel : result.kernels) launches += kernel.launches;
  const double rest = std::max(model.wall_time.median - result.time.median - model.gaps, 0.0);
  return fmt::format(
      "  by the wall clock a call takes {}: {} in {}, {} between them, and {} to copy and wait\n"
      "  the constants take {}, with a set-up of {}; the temporaries take {}, of which {} are live at once\n",
      describe_time(model.wall_time.median), describe_time(result.time.median), describe_launches(launches),
      describe_time(model.gaps), describe_time(rest), describe_bytes(model.memory.constants),
      describe_launches(model.set_up_launches), describe_bytes(model.memory.temporaries),
      describe_bytes(model.memory.most_live));
}

std::string table(const std::vector<LayerBench>& layers) {
  std::vector<std::vector<std::string>> rows = {{"layer", "calls", "launches", "each", "in all", "share", "GFLOP/s"}};
  for (const LayerBench& layer : layers) {
    rows.push_back({layer.function, std::to_string(layer.calls), std::to_string(layer.launches),
                    describe_time(layer.time / static_cast<double>(layer.calls)), describe_time(layer.time),
                    fmt::format("{:.1f}%", layer.share * 100), describe_rate(layer.gflops)});
  }
  return table(rows);
}

}  // namespace

std::string_view to_string(CheckResult::Status status) {
  constexpr std::string_view kNames[] = {"passed", "faulty", "mismatch", "device failed", "needs inputs"};
  return kNames[status];
}

std::string_view to_string(DiffResult::Verdict verdict) {
  constexpr std::string_view kNames[] = {"identical", "within rounding", "different", "undefined", "needs inputs"};
  return kNames[verdict];
}

std::string describe_time(double microseconds) {
  if (microseconds < 999.5) return fmt::format("{:.3g} us", microseconds);
  return microseconds < 999'500 ? fmt::format("{:.3g} ms", microseconds / 1e3)
                                : fmt::format("{:.2f} s", microseconds / 1e6);
}

std::string describe(const tune::SpeedRatio& speed) {
  const std::string times =
      fmt::format("{} -> {}", describe_time(speed.old_time.median), describe_time(speed.new_time.median));
  if (speed.is_noise())
    return fmt::format("the difference in speed is noise ({:.2f}x to {:.2f}x; {})", speed.low, speed.high, times);
  if (speed.ratio > 1)
    return fmt::format("{:.2f}x faster ({:.2f} to {:.2f}; {})", speed.ratio, speed.low, speed.high, times);
  return fmt::format("{:.2f}x slower ({:.2f} to {:.2f}; {})", 1 / speed.ratio, 1 / speed.high, 1 / speed.low, times);
}

std::string describe(const DeviceName& device) {
  return device.driver.empty() ? device.name : fmt::format("{}, driver {}", device.name, device.driver);
}

std::string details(const CheckResult& result, const std::string& file) {
  constexpr Labels kLabels{"reference", "device"};
  std::string text = result.witness ? "" : describe_choice(result.chosen_sizes);
  if (!result.error.empty()) text += fmt::format("  {}\n", result.error);
  if (const std::optional<Culprit>& culprit = result.culprit) {
    text += fmt::format("  the first kernel to go wrong is `{}`, from {}:{}\n", culprit->kernel, file,
                        culprit->location.line);
    const auto is_same = [&](const verify::ParamComparison& output) { return output.name == culprit->comparison.name; };
    if (std::ranges::none_of(result.comparisons, is_same)) text += describe(culprit->comparison, kLabels);
  }
  text += describe(result.layers, result.comparisons, file, kLabels);
  text += describe(result.comparisons, kLabels) + describe(result.witness) + describe(result.needed_inputs);
  if (result.is_right_unoptimised == true) {
    text +=
        "  the same kernels are right with the driver's optimiser off, so the driver is the likely cause\n"
        "  `--build-options=-cl-opt-disable` avoids the fault, at a cost in speed\n";
  } else if (result.is_right_unoptimised == false) {
    text += "  the kernels are wrong with the driver's optimiser off too\n";
  }
  if (!result.expectations.empty())
    text += "  against --expect:\n" + describe(result.expectations, {"expected", "computed"});
  if (result.status == CheckResult::Mismatch || result.status == CheckResult::DeviceFailed)
    text += fmt::format("  on {}\n", describe(result.device));
  return text;
}

std::string details(const DiffResult& result) {
  const bool names_sizes = result.witness || result.proof.status == verify::Proof::Proved;
  std::string text = names_sizes ? "" : describe_choice(result.chosen_sizes);
  if (result.needed_inputs) return text + describe(result.needed_inputs);
  if (result.verdict == DiffResult::Undefined && !result.witness) return text;
  text += result.layers ? describe(result.layers, result.comparisons, "", {"old", "new"}) : describe_proof(result);
  if (result.witness && !result.witness->ruling.stray_store.empty())
    text += fmt::format("  in the new side, {}\n", result.witness->ruling.stray_store);
  if (result.verdict == DiffResult::WithinRounding || result.verdict == DiffResult::Different) {
    verify::Comparisons unequal = result.comparisons;
    std::erase_if(unequal, [](const verify::Comparison& comparison) { return comparison.unequal == 0; });
    text += describe(unequal, {"old", "new"});
  }
  return text + describe(result.witness);
}

ir::Diagnostics diagnostics_of(const DiffResult& result, size_t side) {
  ir::Diagnostics diagnostics = side == 0 ? result.old_diagnostics : result.new_diagnostics;
  for (const ir::Location place : result.proof.places[side])
    diagnostics.push_back(
        {ir::Diagnostic::Note, place, side == 0 ? "only the old side has this" : "only the new side has this"});
  return diagnostics;
}

std::string speed_details(const DiffResult& result) {
  return result.speed ? fmt::format("  {}\n{}", describe(*result.speed), half_caveat(result.is_half_emulated)) : "";
}

std::string details(const BenchResult& result) {
  std::vector<std::vector<std::string>> rows = {
      {"kernel", "line", "global", "local", "median", "10% to 90%", "share", "GFLOP/s", "GB/s"}};
  for (const KernelBench& kernel : result.kernels) {
    rows.push_back(
        {kernel.launches == 1 ? kernel.kernel : fmt::format("{} ({} launches)", kernel.kernel, kernel.launches),
         kernel.line == 0 ? "-" : std::to_string(kernel.line), runtime::join_numbers(kernel.global, "x"),
         kernel.local.empty() ? "-" : runtime::join_numbers(kernel.local, "x"), describe_time(kernel.time.median),
         fmt::format("{} to {}", describe_time(kernel.time.low), describe_time(kernel.time.high)),
         fmt::format("{:.1f}%", kernel.share * 100), describe_rate(kernel.gflops),
         describe_rate(kernel.gigabytes_per_second)});
  }
  const bool has_layers = result.model && !result.model->layers.empty();
  return describe_choice(result.chosen_sizes) + (has_layers ? table(result.model->layers) : table(rows)) +
         (result.model ? describe(*result.model, result) : "") + half_caveat(result.is_half_emulated);
}

}  // namespace tir2cl::driver
