FROM grafana/grafana:13.2.6
# Empty means the newest release that fits this Grafana.
ARG CLICKHOUSE_PLUGIN_VERSION=
# The plugin is installed here, outside the data volume, so that Grafana fetches nothing when it runs.
ENV GF_PATHS_PLUGINS=/opt/grafana-plugins \
    GF_PLUGINS_PREINSTALL_DISABLED=true \
    GF_PLUGINS_PLUGIN_ADMIN_ENABLED=false \
    GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED=true \
    GF_ANALYTICS_REPORTING_ENABLED=false \
    GF_ANALYTICS_CHECK_FOR_UPDATES=false \
    GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES=false \
    GF_ANALYTICS_FEEDBACK_LINKS_ENABLED=false \
    GF_NEWS_NEWS_FEED_ENABLED=false \
    GF_SECURITY_DISABLE_GRAVATAR=true \
    GF_SNAPSHOTS_EXTERNAL_ENABLED=false \
    GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH=/etc/grafana/dashboards/spansieve.json
USER root
RUN mkdir -p "$GF_PATHS_PLUGINS" \
    && grafana cli --pluginsDir "$GF_PATHS_PLUGINS" plugins install grafana-clickhouse-datasource $CLICKHOUSE_PLUGIN_VERSION \
    && chown -R 472:0 "$GF_PATHS_PLUGINS"
COPY datasource.yaml /etc/grafana/provisioning/datasources/spansieve.yaml
COPY provider.yaml /etc/grafana/provisioning/dashboards/spansieve.yaml
COPY dashboard.json /etc/grafana/dashboards/spansieve.json
USER 472
