# Flink with comove. From the repository's root:
#   docker build -f deploy/Dockerfile -t comove:0.1.0 .

FROM maven:3.9-eclipse-temurin-17 AS connector
COPY flink_job/kafka/connector.xml /connector/pom.xml
RUN mvn -q -B -f /connector/pom.xml dependency:copy-dependencies -DoutputDirectory=/connector/jars

FROM flink:2.2.1-scala_2.12-java17 AS flink

# Flink's own image has no Python, and this one has the shared libpython that thread mode needs.
FROM python:3.11-slim-bookworm
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends gettext-base libjemalloc2 openjdk-17-jre-headless \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 9999 --user-group --home-dir /opt/flink flink \
    && install -d -o flink -g flink /state
COPY --from=flink --chown=flink:flink /opt/flink /opt/flink
COPY --from=flink /docker-entrypoint.sh /docker-entrypoint.sh
COPY --from=connector /connector/jars/ /opt/flink/lib/
# Outside lib, a second job on the same TaskManager could not load Python. Flink's launcher looks
# for the jar in opt.
RUN cp /opt/flink/opt/flink-python-2.2.1.jar /opt/flink/lib/

COPY . /src
RUN pip install --no-cache-dir apache-flink==2.2.1 /src && rm -rf /src

ENV FLINK_HOME=/opt/flink PATH=/opt/flink/bin:$PATH XDG_CACHE_HOME=/opt/flink/cache
USER flink
WORKDIR /opt/flink
RUN python -m flink_job.runtime.warm_up
ENTRYPOINT ["/docker-entrypoint.sh"]
CMD ["help"]
