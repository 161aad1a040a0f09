// The C++ side of python_call.py. For each number on standard input it makes that many calls to the function of a
// `.cl` file, with the `.npy` files that follow as its arguments, and prints the seconds that they took.
#include <chrono>
#include <iostream>

#include "runtime/function.h"
#include "runtime/npy.h"

int main(int argc, char** argv) {
  using namespace tir2cl::runtime;
  if (argc < 2) return 2;
  Function function(open_device(), load_program(argv[1]));
  std::vector<Tensor> tensors;
  std::vector<TensorView> views;
  tensors.reserve(argc);
  for (int i = 2; i < argc; ++i) views.push_back(tensors.emplace_back(load_npy(argv[i])).view());
  for (int calls = 0; std::cin >> calls;) {
    const auto start = std::chrono::steady_clock::now();
    while (calls-- > 0) function.call(views);
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n' << std::flush;
  }
}
