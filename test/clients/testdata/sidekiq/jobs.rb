# Jobs that report on the list "results".
require "sidekiq"

Sidekiq.options[:poll_interval_average] = 0.1

class Report
  include Sidekiq::Worker

  def perform(text)
    Sidekiq.redis { |redis| redis.rpush("results", text) }
  end
end

class Flaky < Report
  sidekiq_options queue: "urgent", retry: 5

  def perform
    attempt = Sidekiq.redis { |redis| redis.incr("attempts") }
    raise "not yet" if attempt < 3

    super("flaky on attempt #{attempt}")
  end
end

class Doomed < Report
  sidekiq_options retry: 0
  sidekiq_retries_exhausted { Report.perform_async("doomed is dead") }

  def perform
    raise "never"
  end
end
