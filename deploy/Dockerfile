# Flink with comove, for amd64 or arm64. From the repository's root:
#   docker build -f deploy/Dockerfile -t comove:0.2.0 .

FROM maven:3.10-eclipse-temurin-25 AS connector
COPY flink_job/kafka/connector.xml /connector/pom.xml
RUN mvn -q -B -f /connector/pom.xml validate dependency:copy-dependencies \
    -DoutputDirectory=/connector/jars

FROM flink:2.4.0-scala_2.12 AS flink

# PyFlink has no wheel for this Python. Its build needs gcc, which this image has, and a JDK.
FROM python:3.14-trixie AS packages
# hadolint ignore=DL3008,DL3009,DL3013
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-25-jdk-headless \
    && pip install --no-cache-dir uv
COPY . /src
# In this folder, uv finds the project's override for pandas.
WORKDIR /src
RUN JAVA_HOME="/usr/lib/jvm/java-25-openjdk-$(dpkg --print-architecture)" \
    uv pip install --system --no-cache --compile-bytecode --prefix /packages apache-flink==2.4.0 .

# Flink's own image has no Python, and this one has the shared libpython that thread mode needs.
FROM python:3.14-slim-trixie
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends gettext-base libjemalloc2 openjdk-25-jre-headless \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 9999 --user-group --home-dir /opt/flink flink \
    && install -d -o flink -g flink /state
COPY --from=flink --chown=flink:flink /opt/flink /opt/flink
COPY --from=flink /docker-entrypoint.sh /docker-entrypoint.sh
COPY --from=connector /connector/jars/ /opt/flink/lib/
# Outside lib, a second job on the same TaskManager could not load Python. Flink's launcher looks
# for the jar in opt.
RUN cp /opt/flink/opt/flink-python-2.4.0.jar /opt/flink/lib/

COPY --from=packages /packages /usr/local

ENV FLINK_HOME=/opt/flink PATH=/opt/flink/bin:$PATH XDG_CACHE_HOME=/opt/flink/cache
USER flink
WORKDIR /opt/flink
RUN python -m flink_job.runtime.warm_up
ENTRYPOINT ["/docker-entrypoint.sh"]
CMD ["help"]
