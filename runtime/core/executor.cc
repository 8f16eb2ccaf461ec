#include "runtime/core/executor.h"

#include <utility>

namespace runtime {

Executor::Executor(bool is_async) {
  if (is_async) thread_ = std::thread([this] { Serve(); });
}

Executor::~Executor() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  changed_.notify_all();
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

Executor::Results Executor::Ready(std::vector<Tensor> tensors) {
  std::promise<std::vector<Tensor>> results;
  results.set_value(std::move(tensors));
  return results.get_future();
}

Executor::Results Executor::Submit(Work work) {
  if (!thread_.joinable()) return Ready(work());
  const std::lock_guard lock(mutex_);
  queue_.push_back({std::move(work), {}});
  changed_.notify_all();
  return queue_.back().results.get_future();
}

void Executor::Wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return queue_.empty(); });
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void Executor::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_closing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    std::exception_ptr error = error_;
    {
      // It ends outside the lock, since dropping its tensors can call a user's deallocator.
      Task task = std::move(queue_.front());
      lock.unlock();
      try {
        if (error) std::rethrow_exception(error);
        task.results.set_value(task.work());
      } catch (...) {
        error = std::current_exception();
        task.results.set_exception(error);
      }
    }
    lock.lock();
    error_ = error;
    queue_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace runtime
