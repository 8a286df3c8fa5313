"""Spreads."""

from airflow.decorators import dag, task


@dag(schedule=None)
def spread():
    @task
    def measure():
        import json

        from numpy import std

        def centre(values):
            # Only the tasks need these.
            from numpy import mean  # not the median

            return mean(values)

        return json.dumps([centre([1, 2]), (lambda: std([1, 2]))()])

    measure()


spread()

if __name__ == "__main__":
    from numpy import mean

    print(mean([1]))
