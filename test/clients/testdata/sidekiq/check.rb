# Runs plain, failing and delayed jobs through a Sidekiq process, and fails unless each ends as it should.
ENV.fetch("REDIS_URL")
require_relative "jobs"
require "sidekiq/api"
require "timeout"

Encoding.default_external = Encoding::UTF_8 # Replies would otherwise take the locale's.

def expect(got, want)
  raise "got #{got.inspect}, want #{want.inspect}" unless got == want
end

def wait_for(what)
  Timeout.timeout(60, RuntimeError, "gave up waiting for #{what}") { sleep 0.05 until yield }
end

def results
  Sidekiq.redis { |redis| redis.lrange("results", 0, -1) }
end

plain = (1..100).map { |n| "job #{n} ✓" }
Sidekiq::Client.push_bulk("class" => Report, "args" => plain.map { |text| [text] })
Flaky.perform_async
Doomed.perform_async
Report.perform_in(1, "delayed")
Report.perform_in(3600, "too late")
expect(Sidekiq::Queue.new.size, 101)
expect(Sidekiq::ScheduledSet.new.size, 2)

worker = spawn("sidekiq", "-r", "./jobs.rb", "-c", "4", "-q", "urgent", "-q", "default", "-t", "5")
begin
  wanted = plain + ["flaky on attempt 3", "doomed is dead", "delayed"]
  wait_for("the jobs") do
    # Sidekiq would wait many seconds, so the retries are made due now.
    Sidekiq::RetrySet.new.each { |job| job.reschedule(Time.now) if job.at > Time.now + 1 }
    results.size >= wanted.size
  end
  expect(results.sort, wanted.sort)
  wait_for("a heartbeat") { Sidekiq::ProcessSet.new.map { |process| process["concurrency"] } == [4] }
ensure
  Process.kill("TERM", worker)
  Process.wait(worker)
end

stats = Sidekiq::Stats.new
expect([stats.enqueued, stats.retry_size, stats.scheduled_size, stats.processes_size], [0, 0, 1, 0])
expect(Sidekiq::DeadSet.new.map(&:klass), ["Doomed"])
