#pragma once

#include "tune/task.h"

namespace tir2cl::tune {

/// Measures how far the results of a function lie from the same formulas in `float64`.
class Accuracy {
 public:
  /// Interprets the function on the arguments that it is timed with, and at the typical sizes of each kernel that the
  /// host may pick. What is not done when `options.cancelled` first holds is left out.
  Accuracy(const Task& task, const graph::Graph& graph, const runtime::Arguments& timed,
           const ir::interpreter::Options& options);

  /// The errors at each of those sets of sizes, the timed one first. It holds `turn` while kernels run.
  /// Throws InputError if the plain compile's error is so large that the function's own rounding does not explain it.
  std::vector<Errors> measure(runtime::Function& plain, runtime::Function& tuned, std::mutex& turn) const;

 private:
  struct Sample {
    /// The original, cut down to the elements below.
    ir::Function function;
    runtime::Arguments arguments;
    /// For each parameter, the positions and the precise values of some of the elements that the function writes.
    std::vector<std::vector<std::pair<size_t, double>>> elements;

    double error_of(const verify::Tensors& actual) const;
  };

  void add_sample(const ir::Function& function, runtime::Arguments arguments, const ir::interpreter::Options& options);

  /// The error that the interpreter makes in the function's own types.
  double inherent_error(const Sample& sample) const;

  const Task& task_;
  std::vector<Sample> samples_;
};

/// Options for an Accuracy that stop the interpreter once it has had its share of the task's time, counted from now.
ir::interpreter::Options within_share_of_time(const Task& task);

/// Whether the tuned error is larger than the plain one by more than chance, and than any rounding of `float32` is.
bool has_lost_accuracy(const Errors& errors);

}  // namespace tir2cl::tune
